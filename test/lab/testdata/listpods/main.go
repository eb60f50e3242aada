// Command listpods prints the HTTP status that its pod's service account gets
// for listing the pods of each namespace named.
package main

import (
	"fmt"
	"log"
	"os"

	"k8s.io/client-go/rest"
)

func main() {
	config, err := rest.InClusterConfig()
	if err != nil {
		log.Fatal(err)
	}
	client, err := rest.HTTPClientFor(config)
	if err != nil {
		log.Fatal(err)
	}
	for _, namespace := range os.Args[1:] {
		response, err := client.Get(config.Host + "/api/v1/namespaces/" + namespace + "/pods")
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(response.Status)
		response.Body.Close()
	}
}

// Command reference writes the manual's pages on the API and on the command line, from the CRD and from
// the commands themselves. Run it from the repository's root.
package main

import (
	"bytes"
	"flag"
	"fmt"
	"os"
)

const notice = "<!-- Written by `make reference`. -->\n"

func main() {
	check := flag.Bool("check", false, "fail if a page is out of date, and write nothing")
	flag.Parse()
	if err := run(*check); err != nil {
		fmt.Fprintln(os.Stderr, "reference:", err)
		os.Exit(1)
	}
}

func run(check bool) error {
	api, err := apiPage("deploy/chart/files/quorate.dev_etcdclusters.yaml")
	if err != nil {
		return err
	}
	for path, page := range map[string][]byte{"docs/api.md": api, "docs/cli.md": cliPage()} {
		if stored, _ := os.ReadFile(path); bytes.Equal(stored, page) {
			continue
		} else if check {
			return fmt.Errorf("%s is out of date; run `make reference`", path)
		}
		if err := os.WriteFile(path, page, 0o644); err != nil {
			return err
		}
	}
	return nil
}

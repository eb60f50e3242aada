package operator

import (
	"bytes"
	"fmt"
	"strings"
	"sync"

	"github.com/klauspost/compress/s2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"quorate.dev/quorate/internal/kube/manifest"
	"quorate.dev/quorate/internal/kube/platform"
)

// packed is an ownObject in its wire format, compressed. That is a fraction of the size, and has no pointers for the
// garbage collector to follow. A fleet has some twenty for each cluster.
type packed struct {
	namespace, name, version string
	// cluster is found by annotation, because claims and pods do not name the EtcdCluster as their owner.
	cluster clusterKey
	// sender is set on a Secret of spec.secrets.
	sender string
	wire   []byte
	model  *s2.Dict
}

// GetObjectMeta implements metav1.ObjectMetaAccessor, with what an informer needs.
func (p *packed) GetObjectMeta() metav1.Object {
	return &metav1.ObjectMeta{Namespace: p.namespace, Name: p.name, ResourceVersion: p.version}
}

func trim(item any) any {
	if o, ok := item.(metav1.Object); ok {
		platform.Trim(o)
	}
	return item
}

// packer stores each object of a kind as its differences from the first, since they are nearly alike.
type packer struct {
	once  sync.Once
	model *s2.Dict
}

// pack is an informer's transform, and so may meet its own result.
func (k *packer) pack(item any) (any, error) {
	o, own := trim(item).(ownObject)
	if !own {
		return item, nil
	}
	p := &packed{
		namespace: o.GetNamespace(), name: o.GetName(), version: o.GetResourceVersion(),
		cluster: clusterKey{Namespace: o.GetNamespace(), Name: o.GetAnnotations()[manifest.AnnotationCluster]},
		sender:  o.GetAnnotations()[manifest.AnnotationDeliveredBy],
	}
	if namespace, name, delivered := strings.Cut(p.sender, "/"); delivered {
		p.cluster = clusterKey{Namespace: namespace, Name: name}
	}
	wire, err := o.Marshal()
	if err != nil {
		return nil, err
	}
	k.once.Do(func() { k.model = s2.MakeDict(append(make([]byte, s2.MinDictSize), wire...), nil) })
	p.model, p.wire = k.model, bytes.Clone(k.model.Encode(nil, wire))
	return p, nil
}

func unpack(item any, into client.Object) error {
	p, isPacked := item.(*packed)
	o, own := into.(ownObject)
	if !isPacked || !own {
		return fmt.Errorf("the cache has a %T for a %T", item, into)
	}
	wire, err := p.model.Decode(nil, p.wire)
	if err != nil {
		return err
	}
	o.Reset()
	return o.Unmarshal(wire)
}

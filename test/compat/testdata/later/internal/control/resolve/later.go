package resolve

import (
	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/internal/core/member"
)

// One value of a flag stands for a new field of the spec.
func Template(cluster *v1alpha1.EtcdCluster) member.Template {
	template := TemplateOriginal(cluster)
	template.Later = template.Flags["snapshot-count"] == "7777"
	return template
}

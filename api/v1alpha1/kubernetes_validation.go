package v1alpha1

import (
	"errors"
	"maps"
	"regexp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	strictjson "sigs.k8s.io/json"
)

// MemberContainer is the name of the container that runs the agent and etcd.
const MemberContainer = "etcd"

var imagePattern = regexp.MustCompile(`^[A-Za-z0-9._:/@\[\]-]{0,512}$`)

func (s *KubernetesSettings) validateKubernetes(path *field.Path) field.ErrorList {
	return slices.Concat(
		s.Storage.validate(path.Child("storage")),
		s.Resources.validate(path.Child("resources")),
		s.Image.validate(path.Child("image")),
		s.Service.validate(path.Child("service")),
		s.PodTemplate.validate(path.Child("podTemplate")),
	)
}

func validateChoice[T ~string](path *field.Path, value T, choices ...T) field.ErrorList {
	if value == "" || slices.Contains(choices, value) {
		return nil
	}
	return field.ErrorList{field.NotSupported(path, value, choices)}
}

func (s *Storage) validate(path *field.Path) field.ErrorList {
	errs := validateSize(path.Child("size"), s.Size)
	if s.ClassName != "" && len(validation.IsDNS1123Subdomain(s.ClassName)) > 0 {
		errs = append(errs, field.Invalid(path.Child("className"), s.ClassName, "use a name that `kubectl get storageclass` lists"))
	}
	return append(errs, validateChoice(path.Child("whenDeleted"), s.WhenDeleted, RetentionRetain, RetentionDelete)...)
}

func (r *Resources) validate(path *field.Path) field.ErrorList {
	var errs field.ErrorList
	requests, limits := r.Requests.List(), r.Limits.List()
	for _, name := range []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory, corev1.ResourceEphemeralStorage} {
		const amount = "use an amount such as 500m of CPU or 1Gi of memory"
		request := requests[name]
		switch limit, limited := limits[name]; {
		case limit.Sign() < 0:
			errs = append(errs, field.Invalid(path.Child("limits", string(name)), limit.String(), amount))
		case request.Sign() < 0:
			errs = append(errs, field.Invalid(path.Child("requests", string(name)), request.String(), amount))
		case limited && request.Cmp(limit) > 0:
			errs = append(errs, field.Invalid(path.Child("requests", string(name)), request.String(), "request no more than the limit, "+limit.String()))
		}
	}
	return errs
}

func (i *Image) validate(path *field.Path) field.ErrorList {
	errs := validateChoice(path.Child("pullPolicy"), i.PullPolicy, corev1.PullIfNotPresent, corev1.PullAlways, corev1.PullNever)
	references := map[string]string{"repository": i.Repository, "etcd": i.Etcd, "agent": i.Agent}
	for _, name := range slices.Sorted(maps.Keys(references)) {
		if !imagePattern.MatchString(references[name]) {
			errs = append(errs, field.Invalid(path.Child(name), references[name], "use an image name such as registry.example.com/etcd"))
		}
	}
	return errs
}

func (s *Service) validate(path *field.Path) field.ErrorList {
	errs := validateChoice(path.Child("type"), s.Type, corev1.ServiceTypeClusterIP, corev1.ServiceTypeNodePort, corev1.ServiceTypeLoadBalancer)
	return append(errs, apivalidation.ValidateAnnotations(s.Annotations, path.Child("annotations"))...)
}

// PodSpec decodes the template's spec. A field that a pod does not have is an error.
func (t *PodTemplate) PodSpec() (corev1.PodSpec, error) {
	var spec corev1.PodSpec
	if t.Spec == nil || len(t.Spec.Raw) == 0 {
		return spec, nil
	}
	unknown, err := strictjson.UnmarshalStrict(t.Spec.Raw, &spec)
	return spec, errors.Join(append(unknown, err)...)
}

func (t *PodTemplate) validate(path *field.Path) field.ErrorList {
	errs := slices.Concat(
		metavalidation.ValidateLabels(t.Metadata.Labels, path.Child("metadata", "labels")),
		apivalidation.ValidateAnnotations(t.Metadata.Annotations, path.Child("metadata", "annotations")),
	)
	spec, err := t.PodSpec()
	if err != nil {
		return append(errs, field.Invalid(path.Child("spec"), field.OmitValueType{}, "write part of a pod's spec: "+err.Error()))
	}
	if spec.TerminationGracePeriodSeconds != nil {
		errs = append(errs, field.Forbidden(path.Child("spec", "terminationGracePeriodSeconds"), "remove it: members need the whole period to take turns"))
	}
	for i, container := range spec.Containers {
		at := path.Child("spec", "containers").Index(i)
		ownsMore := container.Image != "" || len(container.Command)+len(container.Args)+len(container.Resources.Requests)+len(container.Resources.Limits) > 0
		switch {
		case container.Name == "":
			errs = append(errs, field.Required(at.Child("name"), "name the container; the member's own is "+MemberContainer))
		case container.Name == MemberContainer && ownsMore:
			errs = append(errs, field.Forbidden(at, "set the member's image, flags and resources in spec.image, spec.etcd.flags and spec.resources"))
		}
	}
	return errs
}

package v1alpha1

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"quorate.dev/quorate/internal/core/release"
)

const (
	variablePrefix = "ETCD_"
	quotaFlag      = "quota-backend-bytes"
)

var flagNamePattern = regexp.MustCompile(`^[a-z][a-z0-9-]{0,99}$`)

// flagName is the one spelling of snapshot-count, --snapshot-count and ETCD_SNAPSHOT_COUNT.
func flagName(written string) string {
	if name, isVariable := strings.CutPrefix(written, variablePrefix); isVariable {
		return strings.ToLower(strings.ReplaceAll(name, "_", "-"))
	}
	return strings.TrimLeft(written, "-")
}

// unsetFlag reports whether a flag is dropped for being empty. One that an earlier release kept stays, or the
// members would restart for it; etcd is not given it either way.
func unsetFlag(written string, value FlagValue) bool {
	_, owned := release.Owned(flagName(written))
	return value == "" && (owned || strings.HasPrefix(written, variablePrefix))
}

// defaultFlags gives each flag its one name, and moves the quota to its field.
func (e *EtcdSettings) defaultFlags() {
	var flags map[string]FlagValue
	for written, value := range e.Flags {
		switch name := flagName(written); {
		case unsetFlag(written, value):
		case name == quotaFlag:
			if bytes, _ := strconv.ParseInt(string(value), 10, 64); bytes > 0 && e.Quota == nil {
				e.Quota = resource.NewQuantity(bytes, resource.BinarySI)
			}
		case flags == nil:
			flags = map[string]FlagValue{name: value}
		default:
			flags[name] = value
		}
	}
	e.Flags = flags
}

func (e *EtcdSettings) validateFlags(path *field.Path) field.ErrorList {
	if len(e.Flags) > MaxFlags {
		return field.ErrorList{field.TooMany(path, len(e.Flags), MaxFlags)}
	}
	var errs field.ErrorList
	spelled := map[string]string{}
	for _, written := range slices.Sorted(maps.Keys(e.Flags)) {
		name, value, at := flagName(written), e.Flags[written], path.Key(written)
		fix, owned := release.Owned(name)
		switch {
		case !flagNamePattern.MatchString(name):
			errs = append(errs, field.Invalid(at, written, "write a flag as its name and its value, such as snapshot-count: 20000"))
		case unsetFlag(written, value):
			continue
		case spelled[name] != "":
			errs = append(errs, field.Invalid(at, written, fmt.Sprintf("it is the same flag as %q; keep one", spelled[name])))
		case name == quotaFlag:
			errs = append(errs, e.validateQuotaFlag(at, value)...)
		case owned:
			errs = append(errs, field.Forbidden(at, "Quorate owns this flag; "+fix))
		case strings.ContainsRune(string(value), 0):
			errs = append(errs, field.Required(at, "give it a string, a number or a boolean, or a list of those"))
		case len(value) > MaxFlagLength:
			errs = append(errs, field.TooLong(at, "", MaxFlagLength))
		}
		spelled[name] = written
	}
	return errs
}

// validateQuotaFlag takes 0 for the default, as etcd does.
func (e *EtcdSettings) validateQuotaFlag(path *field.Path, value FlagValue) field.ErrorList {
	switch bytes, err := strconv.ParseInt(string(value), 10, 64); {
	case err == nil && bytes == 0:
	case err != nil || bytes < minSize.Value() || bytes > maxSize.Value():
		return field.ErrorList{field.Invalid(path, value, "use a number of bytes from 1048576, or set spec.etcd.quota instead")}
	case e.Quota != nil && e.Quota.Value() != bytes:
		return field.ErrorList{field.Invalid(path, value, "spec.etcd.quota gives another size; keep one")}
	}
	return nil
}

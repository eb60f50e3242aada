package member_test

import (
	"reflect"
	"slices"
	"testing"
	"time"

	"quorate.dev/quorate/internal/core/member"
)

// quiet are the fields that wake no coordinator. One that a rule acts on at once does not belong here.
var quiet = []string{
	"Sequence", "CheckedAt", "HealthyFor", "GrantedFor", "LeaderFor", "Commit", "Applied", "StoreRevision", "DataRevision",
	"DBSize", "DBSizeInUse", "DiskFree", "Usage", "StepError", "Decided", "Transitions", "Hash", "Pace", "SlowFor", "GetsNoSnapshot",
}

func TestEveryFieldOfAReportIsNewsUnlessItIsAFigure(t *testing.T) {
	for _, field := range reflect.VisibleFields(reflect.TypeFor[member.Report]()) {
		if field.Anonymous {
			continue
		}
		var before, after member.Report
		change(t, reflect.ValueOf(&after).Elem().FieldByIndex(field.Index))
		if got, want := after.HasNewsOver(&before), !slices.Contains(quiet, field.Name); got != want {
			t.Errorf("a change of %s is news: got %t, want %t", field.Name, got, want)
		}
	}
}

func TestASecondRoundOfHashesIsNewsAndABackupsProgressIsNot(t *testing.T) {
	var before, after member.Report
	before.Backup, after.Backup = &member.BackupReport{}, &member.BackupReport{CurrentAt: time.Unix(1, 0)}
	if after.HasNewsOver(&before) {
		t.Error("the backup's progress is news")
	}
	if after.Hash.Second = true; !after.HasNewsOver(&before) {
		t.Error("a second round is no news")
	}
}

// change sets a zero value to another.
func change(t *testing.T, value reflect.Value) {
	switch kind := value.Kind(); {
	case value.Type() == reflect.TypeFor[time.Time]():
		value.Set(reflect.ValueOf(time.Unix(1, 0)))
	case kind == reflect.Struct:
		change(t, value.Field(0))
	case kind == reflect.Pointer:
		value.Set(reflect.New(value.Type().Elem()))
	case kind == reflect.Slice:
		value.Set(reflect.MakeSlice(value.Type(), 1, 1))
	case kind == reflect.Map:
		value.Set(reflect.MakeMap(value.Type()))
	case kind == reflect.Bool:
		value.SetBool(true)
	case kind == reflect.String:
		value.SetString("other")
	case value.CanInt() || value.CanUint() || value.CanFloat():
		value.Set(reflect.ValueOf(1).Convert(value.Type()))
	default:
		t.Fatalf("cannot change a %s", value.Type())
	}
}

package member

import "testing"

func FuzzDemotionToken(f *testing.F) {
	whole := Handover{"0123456789ab", 3, "ba9876543210", 1_000_000_007, Random[string]()}
	if got, ok := whole.Token().Handover(); !ok || got != whole {
		f.Fatalf("%s is read as %+v", whole.Token(), got)
	}
	for _, seed := range []DemotionToken{whole.Token(), "", "demoted.....", whole.Token() + "\n", "demoted.0123456789ab.0.0123456789ab.99999999999999999999.abcdefgh"} {
		f.Add(string(seed))
	}
	f.Fuzz(func(t *testing.T, text string) {
		handover, ok := DemotionToken(text).Handover()
		if again, _ := handover.Token().Handover(); ok && (again != handover || handover.Revision < 0 || handover.Epoch < 0) {
			t.Errorf("%q is read as %+v, and that as %+v", text, handover, again)
		}
	})
}

package register

import "testing"

func TestThePortsOfAMemberThatIsDownAreNotChosen(t *testing.T) {
	address, err := freeAddress(nil)
	if err != nil {
		t.Fatal(err)
	}
	release, err := ReservePorts(address)
	if err != nil {
		t.Fatal(err)
	}
	defer release()
	if err := CheckPorts(address); err != nil {
		t.Errorf("the member itself could not come back: %v", err)
	}
	if unclaimed(address) {
		t.Error("another cluster could choose them")
	}
}

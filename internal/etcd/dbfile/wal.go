package dbfile

import (
	"encoding/binary"
	"io"
	"os"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"google.golang.org/protobuf/proto"

	"quorate.dev/quorate/internal/core/member"
)

// Owner returns whose a file of the WAL is, or zeros. Each begins with a checksum and then that record.
func Owner(wal string) (id, cluster member.ID) {
	file, err := os.Open(wal)
	if err != nil {
		return 0, 0
	}
	defer file.Close()
	data, _ := io.ReadAll(io.LimitReader(file, 512))
	_, data = frame(data)
	record, _ := frame(data)
	var fields message // A record has a type, a checksum, and its content as field 3.
	var owner pb.Metadata
	if fields.parse(record) != nil || proto.Unmarshal(fields[3].bytes, &owner) != nil {
		return 0, 0
	}
	return member.ID(owner.GetNodeID()), member.ID(owner.GetClusterID())
}

// frame splits off one record, which is padded to eight bytes. The top byte of its length counts the padding.
func frame(data []byte) (record, rest []byte) {
	if len(data) < 8 {
		return nil, nil
	}
	size := binary.LittleEndian.Uint64(data) & (1<<56 - 1)
	if padded := 8 + (size+7)&^7; padded <= uint64(len(data)) {
		return data[8 : 8+size], data[padded:]
	}
	return nil, nil
}

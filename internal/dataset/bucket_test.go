package dataset_test

import (
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/bulkshred/bulkshred/internal/store"
	"github.com/bulkshred/bulkshred/internal/store/storetest"
)

func TestCrashRerunAndOverwriteInABucket(t *testing.T) {
	st := openStore(t, storetest.MinIO(t).Bucket+"/out")
	defer st.Close()
	j := newJob(t, append(manyInputs(3, []int{9, 9}, "a b", "null"), &input{name: "huge", pieces: repeat(100, 9), kinds: []string{"é"}})...)
	j.FileSize, j.Memory = 8000, 40_000
	for _, partitionBy := range []string{"", "kind"} {
		j.Mapping, j.Overwrite = testMapping(t, partitionBy), partitionBy != ""
		if _, err := j.run(storetest.NewFaulty(st, storetest.CrashAfter, 45)); err == nil {
			t.Fatal("no crash")
		}
		_, err := j.run(st)
		check(t, err)
		dir := scratch(t)
		for info, err := range st.List(t.Context(), "") {
			check(t, err)
			data, err := store.ReadAll(t.Context(), st, info.Name)
			check(t, err)
			put(t, dir, info.Name, string(data))
		}
		audit(t, dir, j.inputs)
	}
}

func TestPartitionsInABucketAreReadBackOnce(t *testing.T) {
	const folders = 60
	var kinds []string
	for i := range folders {
		kinds = append(kinds, fmt.Sprint("k", i))
	}
	server := storetest.MinIO(t)
	var fetched atomic.Int64
	proxy := storetest.NewProxy(t, server.Address, func(_ int, r *http.Request) storetest.Drop {
		var from, to int64
		if _, err := fmt.Sscanf(r.Header.Get("Range"), "bytes=%d-%d", &from, &to); err == nil {
			fetched.Add(to - from + 1)
		}
		return storetest.Pass
	})
	st := openStore(t, server.Bucket+"/out?endpoint=http://"+proxy.Address)
	defer st.Close()
	j := newJob(t, &input{name: "a", pieces: repeat(5, 1000), kinds: kinds})
	j.Mapping = testMapping(t, "kind")
	summary, err := j.run(st)
	check(t, err)
	if big := summary.Tables[0]; big.Files <= folders || fetched.Load() == 0 || fetched.Load() > big.Bytes {
		t.Errorf("fetched %d bytes to publish %+v", fetched.Load(), big)
	}
}

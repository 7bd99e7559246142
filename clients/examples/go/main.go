// go-redis's Bloom commands under RESP2 and RESP3.
package main

import (
	"cmp"
	"context"
	"fmt"
	"log"
	"os"
	"reflect"

	"github.com/redis/go-redis/v9"
)

const seen, duplicate = "example:go", "example:go:copy"

func main() {
	for _, protocol := range []int{2, 3} {
		options := must(redis.ParseURL(cmp.Or(os.Getenv("REDIS_URL"), "redis://127.0.0.1:6379")))
		options.Protocol = protocol
		client := redis.NewClient(options)
		fmt.Printf("RESP%d: copied a filter of %d items\n", protocol, run(context.Background(), client))
		client.Close()
	}
}

func run(ctx context.Context, client *redis.Client) int64 {
	must(client.Del(ctx, seen, duplicate).Result())
	defer client.Del(ctx, seen, duplicate)

	expect(client.BFReserve(ctx, seen, 0.0001, 1000), "OK")
	expect(client.BFAdd(ctx, seen, "/a"), true)
	expect(client.BFAdd(ctx, seen, "/a"), false)
	expect(client.BFMAdd(ctx, seen, "/a", "/b"), []bool{false, true})
	expect(client.BFInsert(ctx, seen, &redis.BFInsertOptions{NoCreate: true}, "/b", "/c"), []bool{false, true})
	expect(client.BFExists(ctx, seen, "/c"), true)
	expect(client.BFMExists(ctx, seen, "/a", "/z"), []bool{true, false})
	expect(client.BFCard(ctx, seen), int64(3))

	size := must(client.BFInfoSize(ctx, seen).Result()).Size
	expect(client.BFInfo(ctx, seen), redis.BFInfo{Capacity: 1000, Size: size, Filters: 1, ItemsInserted: 3, ExpansionRate: 2})

	dump := must(client.BFScanDump(ctx, seen, 0).Result())
	for dump.Iter != 0 {
		expect(client.BFLoadChunk(ctx, duplicate, dump.Iter, dump.Data), "OK")
		dump = must(client.BFScanDump(ctx, seen, dump.Iter).Result())
	}
	expect(client.BFMExists(ctx, duplicate, "/a", "/z"), []bool{true, false})
	return must(client.BFCard(ctx, duplicate).Result())
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func expect[T any](command interface{ Result() (T, error) }, want T) {
	if !reflect.DeepEqual(must(command.Result()), want) {
		log.Fatalf("%v, want %v", command, want)
	}
}

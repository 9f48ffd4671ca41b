// Package mr is all that the author of a Troupe job imports.
//
// A job is a function that describes a [Plan]: where records come from, what is done
// to them, and where they go. [Main] turns jobs into a program.
//
//	func main() { mr.Main(mr.Define("WordCount", wordCount)) }
//
//	func wordCount(p *mr.Plan) {
//		mr.Map(mr.Lines(p, p.Arg("in")), words).Fold(mr.Sum).WriteText(p.Arg("out"))
//	}
//
//	func words(_ int64, line []byte, out *mr.Out[[]byte, int64]) error {
//		for w := range mr.Words(line) {
//			out.Emit(w, 1)
//		}
//		return nil
//	}
//
// # The operators
//
//   - Read: [Lines], [ReadRecords], [Read].
//   - Record by record: [Map], [MapSplit], [Union].
//   - By key, through a shuffle: [Reduce], [Data.Fold], [Join].
//   - Shaping the next shuffle: [Data.Combine], [Data.SortKeys], [Data.SortValues],
//     [Data.PartitionBy], [Data.Reducers].
//   - Write: [Data.WriteText], [Data.WriteRecords], [Data.Write].
//   - Side data: [Param], [Broadcast], [Plan.Resource], [Plan.Conf].
//
// [DefineDriver] runs jobs in a loop. Package mrtest tests them, and package client
// runs them from a service.
//
// # Where code runs
//
// The plan's function runs once at the client, and again in each task process, which
// is a new process of the same executable. It must describe the same plan every time:
// take anything that may differ, such as the date, from a [Param]. Functions given to
// operators run only in task processes, and may be run again after a failure, so they
// should do nothing but emit. They may be closures.
//
// # Keys and values
//
// Keys and values are booleans, numbers, strings, time.Time, and arrays, slices,
// pointers and structs of them; values may also hold maps. A struct with no exported
// field that marshals itself, such as netip.Addr, is stored that way, and sorts by
// those bytes. Other types are
// refused before the job starts.
//
// Keys sort as Go compares them: strings by bytes, structs field by field, nil first. A
// field tagged `mr:"desc"` sorts in reverse. As keys, 0 and -0 are equal, as are all NaNs,
// and times are instants in UTC. A value's time keeps its offset, not its zone's name.
// An empty slice or map and a nil one are the same.
//
// # Borrowed bytes
//
// A []byte that a function is given, alone or inside a struct, is borrowed: it must not
// be changed, and is valid only until the next record. (A reducer's key lasts the whole
// call.) To keep it, use bytes.Clone or a string. [Out.Emit] copies what it is given, so a
// buffer may be reused.
//
// # Order
//
// A reducer gets its keys in order, and a key's values in input order unless they are
// sorted. With deterministic functions, associative combiners and a given number of
// reducers, a shuffle's output is the same whatever the memory, the split size or the
// failures. Floating-point addition is not associative: the last digits of a [Data.Fold]
// over floats may differ from run to run, where those of a [Reduce] do not.
package mr

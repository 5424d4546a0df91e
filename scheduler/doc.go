// Package scheduler runs stored jobs on a cluster of nodes that share one database.
//
// A [Kind] names a handler and its argument type. A [Job] is a kind with arguments and [JobOptions].
// A [Trigger] says when a job fires; each kind also has a default job, so a one-off or a tenant's
// schedule is a single trigger. A slot is one scheduled instant of a trigger, a firing is what a slot
// becomes, and a [Run] is one attempt at a firing.
//
// A [Node] runs handlers, and keeps the jobs of its [Manifest] stored. A [Client] defines, controls and
// inspects everything from any process, and needs no handlers. Both take a store from pgstore,
// mysqlstore or sqlitestore.
//
// For as long as the database keeps its commits:
//
//  1. Every slot becomes exactly one firing, or a stored [Misfire] says why not.
//  2. A firing survives its node: it runs again elsewhere with the same fire id. A handler that uses
//     [RunInfo.Complete] takes effect exactly once.
//  3. A firing has one owner. A node that loses contact cancels its handlers before others may take over.
//  4. Nothing starts early, by the database's clock.
//  5. No state needs hand-written SQL to clear, and one bad row, kind or node holds up no other.
//  6. Restarting with the same definitions changes nothing, and old and new binaries run together.
//
// Keys are case-sensitive, up to 200 bytes of UTF-8 without control characters, and "group/name" by
// convention. Stored times are exact to the microsecond.
package scheduler

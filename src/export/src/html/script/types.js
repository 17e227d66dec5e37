// The data that kymo puts into the page. Times are nanoseconds, and a word is an index into a run's names.

/**
 * @typedef {object} Contents
 * @property {string} version
 * @property {string[]} runs Their paths, by rising size. The blocks after this one have their data.
 * @property {Efficiency} efficiency
 */

/**
 * @typedef {object} Efficiency
 * @property {Judged[]} runs
 * @property {{ key: string, label: string, depth: number, values: (number | null)[] }[]} metrics
 * @property {string[]} remarks
 */

/**
 * @typedef {object} Judged
 * @property {string} trace
 * @property {number} ranks
 * @property {number} threads
 * @property {number} runtime_ns
 * @property {number | null} ideal_runtime_ns
 */

/**
 * @typedef {object} Run
 * @property {Facts} facts
 * @property {{ input: string, extension: string }} chop For the command that cuts this trace.
 * @property {{ trusted: boolean, sentences: string[], warnings: string[] }} verdict
 * @property {Diagnosis} diagnosis
 * @property {Name[]} names
 * @property {Region[]} regions By falling exclusive time.
 * @property {number} omitted_regions
 * @property {Timeline | null} timeline
 * @property {string | null} no_timeline Why there is none.
 * @property {Flame} call_paths
 * @property {{ event: string, samples: number, flame: Flame }[]} samples
 * @property {number} omitted_samples
 * @property {Matrix | null} matrix
 */

/**
 * @typedef {object} Facts
 * @property {string} path
 * @property {string} format
 * @property {string} command
 * @property {number} started_ms Since 1970, or 0.
 * @property {number} duration_ns
 * @property {number} thread_time_ns
 * @property {number} ranks 0 if the run is not a job.
 * @property {number} processes
 * @property {number} threads
 * @property {number} nodes
 * @property {number} events
 * @property {number} whole_ns The duration of the trace, of which only a part may be shown.
 * @property {number} origin_ns The time at which that part starts.
 * @property {string | null} chosen_ranks
 */

/**
 * @typedef {object} Diagnosis
 * @property {{ lost_ns: number, text: string }[]} findings
 * @property {[string, number][]} waits_by_kind
 * @property {Wait[]} waits
 * @property {number} omitted_waits
 * @property {CriticalPath | null} critical_path
 * @property {Place[]} placement
 * @property {number} omitted_placement
 */

/** @typedef {{ kind: string, rank: number, region: string, lost_ns: number }} Wait */
/** @typedef {{ rank: number, thread: number, node: string, cores: string, shared: boolean }} Place */
/** @typedef {{ name?: string, rank?: number, time_ns: number, share: number }} PathPart */

/**
 * @typedef {object} CriticalPath
 * @property {number} length_ns
 * @property {PathPart[]} regions
 * @property {PathPart[]} ranks
 * @property {number} [omitted_regions]
 * @property {number} [omitted_ranks]
 */

/** @typedef {{ text: string, category: string }} Name */

/**
 * @typedef {object} Region
 * @property {number} word
 * @property {number} calls
 * @property {number} inclusive_ns
 * @property {number} exclusive_ns
 * @property {Record<"min_ns" | "mean_ns" | "max_ns" | "max_rank", number> | null} over_ranks Of exclusive time.
 * @property {string | null} place
 * @property {boolean} throttled
 */

/**
 * @typedef {object} Timeline
 * @property {StoredRow[]} rows
 * @property {number} shortest_ns
 * @property {number} step_ns
 * @property {number} instant_spacing_ns
 * @property {Messages} messages
 * @property {Counter[]} counters
 * @property {number} omitted_counters
 */

/**
 * @typedef {object} StoredRow
 * @property {[number, number]} tasks
 * @property {string} label
 * @property {number} threads
 * @property {[number, number]} life
 * @property {Track[]} levels
 * @property {Track[]} lanes
 * @property {Track} instants
 * @property {number[] | null} steps For each, a number of pairs, and then pairs of a word and its percentage.
 */

/** @typedef {{ gaps: number[], lengths: number[], words: number[], cut: number[] }} Track */

/**
 * @typedef {{ total: number } & Record<"gaps" | "flights" | "senders" | "receivers" | "bytes" | "tags", number[]>} Messages
 */

/** @typedef {{ name: string, is_rate: boolean, step_ns: number, threads: number, lines: CounterLine[] }} Counter */

/**
 * @typedef {{ task: number | null, label: string, end: number } & Record<"times" | "values" | "lows" | "highs", number[]>} CounterLine
 */

/**
 * @typedef {object} Flame
 * @property {number} total
 * @property {string[]} names
 * @property {[number, number, number][]} nodes Depth, name and weight. Callees follow their caller.
 * @property {boolean} is_pruned
 */

/**
 * @typedef {object} Matrix
 * @property {number} ranks
 * @property {number} group
 * @property {[number, number, number, number][]} cells Sender, receiver, messages and bytes.
 */

/**
 * @typedef {object} Compared
 * @property {string} version
 * @property {string | null} verdict If there is a limit.
 * @property {Comparison} comparison
 */

/**
 * @typedef {object} Comparison As `kymo compare --json` prints it.
 * @property {string} before
 * @property {string} after
 * @property {boolean} failed
 * @property {number} confidence
 * @property {{ runs_before: number, runs_after: number, time: string, whole_run: Change | null }[]} workloads
 * @property {Change[]} regions
 * @property {string[]} warnings
 * @property {number} [omitted_workloads]
 * @property {number} [omitted_regions]
 */

/**
 * @typedef {object} Change
 * @property {string} name
 * @property {string} workload
 * @property {"slower" | "faster" | "new" | "gone" | "same"} status
 * @property {number} before_ns
 * @property {number} after_ns
 * @property {number} change_ns
 * @property {number | null} change
 * @property {[number, number] | null} interval_ns
 * @property {[number, number] | null} interval
 * @property {number} calls_before
 * @property {number} calls_after
 * @property {boolean} matters
 * @property {boolean} fails
 */

export {};

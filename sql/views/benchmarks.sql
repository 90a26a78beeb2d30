CREATE OR REPLACE VIEW benchmarks AS
WITH sizes AS (
    SELECT
        e.benchmark_id,
        max(try_cast(v.fields ->> 'test_users' AS BIGINT)) AS test_users,
        max(try_cast(v.fields ->> 'items' AS BIGINT)) AS items,
        max(try_cast(v.fields ->> 'users_without_history' AS BIGINT)) AS users_without_history,
        min(try_cast(v.fields ->> 'test_start' AS BIGINT)) AS test_start,
        max(try_cast(v.fields ->> 'test_end' AS BIGINT)) AS test_end
    FROM stored_events AS v
    JOIN stored_runs USING (run_id)
    JOIN experiments AS e USING (experiment_id)
    WHERE v.kind = 'benchmark'
    GROUP BY e.benchmark_id
),
described AS (
    SELECT
        benchmark_id, arg_max(benchmark, created_at) AS benchmark, arg_max(dataset, created_at) AS dataset,
        arg_max(benchmark_settings, created_at) AS settings, min(protocol) AS protocol,
        min(dataset_fingerprint) AS dataset_fingerprint, bool_or(shared_benchmark) AS shared_benchmark,
        list_sort(list(DISTINCT paper)) AS papers, max(created_at) AS latest_at
    FROM experiments
    WHERE benchmark_id IS NOT NULL
    GROUP BY benchmark_id
)
SELECT
    benchmark_id, benchmark, dataset, settings, test_users, items, users_without_history, protocol, dataset_fingerprint,
    shared_benchmark, papers, latest_at,
    try(epoch_ms(1000 * test_start)::DATE) AS test_start, try(epoch_ms(1000 * test_end)::DATE) AS test_end
FROM described
LEFT JOIN sizes USING (benchmark_id);

COMMENT ON VIEW benchmarks IS 'One row for each benchmark that has been run on. Results compare within a benchmark, and never across two.';
COMMENT ON COLUMN benchmarks.settings IS 'The task''s settings, which decide its examples, as JSON.';
COMMENT ON COLUMN benchmarks.test_users IS 'How many users the test split scores.';
COMMENT ON COLUMN benchmarks.items IS 'How many items the catalogue has.';
COMMENT ON COLUMN benchmarks.users_without_history IS 'How many users of the test period had no earlier event, and were left out.';
COMMENT ON COLUMN benchmarks.papers IS 'The papers that have an experiment on it.';
COMMENT ON COLUMN benchmarks.latest_at IS 'When its newest experiment was made.';
COMMENT ON COLUMN benchmarks.test_start IS 'On a shared benchmark that splits by time, the day of the first scored test event, in UTC.';
COMMENT ON COLUMN benchmarks.test_end IS 'The day of the last.';

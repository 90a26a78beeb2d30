-- Experiment `later` against experiment `earlier`, for `workbench compare`.

-- Why the two were not tested alike, or NULL. Where either has no benchmark, what was stored of it decides.
CREATE OR REPLACE MACRO _incomparable(earlier, later) AS TABLE
SELECT CASE
    WHEN count(DISTINCT e.benchmark_id) > 1 THEN 'They ran on different benchmarks'
    WHEN count(e.benchmark_id) = count(*) THEN NULL
    WHEN count(DISTINCT e.dataset_fingerprint) > 1
        OR count(DISTINCT e.dataset) > 1 AND count(e.dataset_fingerprint) < count(*) THEN 'They ran on different data'
    WHEN count(DISTINCT e.protocol) > 1 THEN 'They ran under different protocols'
    WHEN bool_and(e.origin = 'local') AND count(DISTINCT e.paper) > 1 THEN 'They are papers with tasks of their own'
    WHEN bool_and(e.origin = 'local') AND count(DISTINCT r.user_ids) > 1 THEN 'They were tested on different users'
END AS reason
FROM experiments AS e
LEFT JOIN (SELECT r.* FROM stored_runs AS r JOIN counted_runs USING (run_id)) AS r USING (experiment_id)
WHERE e.experiment_id IN (earlier, later);

-- The method meets the method and the baseline the baseline, whatever their keys; other arms meet by key.
CREATE OR REPLACE MACRO _compared(earlier, later) AS TABLE
WITH both_arms AS MATERIALIZED (SELECT * FROM arms WHERE experiment_id IN (earlier, later)),
pairs AS (
    SELECT b.experiment_id, b AS arm, a AS other, true AS same_users, true AS against_baseline, b.is_main AS is_primary
    FROM both_arms AS a
    JOIN both_arms AS b ON a.metric = b.metric
    WHERE a.experiment_id = earlier AND b.experiment_id = later AND CASE
        WHEN a.role IN ('baseline', 'method') AND b.role IN ('baseline', 'method') THEN a.role = b.role
        ELSE a.variant = b.variant
    END
)
SELECT * EXCLUDE (seed_error, top_share, top_gross_share) FROM _verdicts(pairs);

CREATE OR REPLACE VIEW arms AS
WITH figures AS (
    SELECT c.experiment_id, c.seed, x.* EXCLUDE (user_scores), c.seed IS NOT NULL AND x.value IS NOT NULL AS usable
    FROM stored_results AS x
    JOIN counted_runs AS c USING (run_id)
    WHERE x.split = 'test'
    ORDER BY c.experiment_id, c.seed  -- only for speed: an arm's lists are built faster from rows that lie together
),
-- A row without a seed is a file's mean over seeds, or its only run. It stands in where there are no per-seed rows.
grouped AS (
    SELECT
        experiment_id, variant, metric,
        min(role) AS role,
        CASE WHEN min(label) = max(label) THEN min(label) ELSE min(label) || ' … ' || max(label) END AS label,
        bool_or(model_free) AS model_free,
        bool_or(higher_is_better) AS higher_is_better,
        CASE WHEN count(seed) > 0 THEN count_if(usable) ELSE coalesce(max(n), count(value)) END::BIGINT AS n,
        CASE WHEN count(seed) > 0 THEN avg(CASE WHEN usable THEN value END) ELSE max(value) END AS mean,
        CASE WHEN count(seed) > 0 THEN stddev_samp(CASE WHEN usable THEN value END) WHEN max(n) > 1 THEN max(std) END
            AS std,
        count(value) < count(*) AS non_finite,
        list(CASE WHEN usable THEN seed END) AS seeds,
        list(value) AS figures,
        list(run_id) AS runs
    FROM figures
    GROUP BY experiment_id, variant, metric
)
SELECT
    g.*,
    -- Declared, and not belied by its seeds.
    coalesce(
        (e.deterministic OR e.shared_benchmark AND _is_plain(variant, role))
        AND (n = 1 OR std <= _seed_rounding(mean)),
        false
    ) AS seed_free,
    coalesce(role = 'method' AND metric = e.primary_metric, false) AS is_main,
    NULL::VARCHAR AS slice
FROM grouped AS g
JOIN experiments AS e USING (experiment_id)
WHERE e.origin IS DISTINCT FROM 'trial';

COMMENT ON VIEW arms IS 'Internal, and may change. What the statistics are made from: one arm''s test figures of one metric, seed by seed.';
COMMENT ON COLUMN arms.label IS 'The arm''s name; the first and the last in order, where it differs by seed.';
COMMENT ON COLUMN arms.model_free IS 'Whether the arm learns nothing.';
COMMENT ON COLUMN arms.higher_is_better IS 'The direction that the run stated, if any.';
COMMENT ON COLUMN arms.n IS 'How many seeds gave a finite figure.';
COMMENT ON COLUMN arms.mean IS 'The mean over those seeds.';
COMMENT ON COLUMN arms.std IS 'Their sample standard deviation.';
COMMENT ON COLUMN arms.non_finite IS 'Whether a seed''s figure was not finite.';
COMMENT ON COLUMN arms.seeds IS 'The seeds, in no set order, with NULL for a figure that is not finite or is a file''s mean.';
COMMENT ON COLUMN arms.figures IS 'The figure of each of those seeds.';
COMMENT ON COLUMN arms.runs IS 'The run of each of those seeds.';
COMMENT ON COLUMN arms.seed_free IS 'Whether the seed changes nothing in it, so that one run stands for all.';
COMMENT ON COLUMN arms.is_main IS 'Whether it is the method on the experiment''s primary metric.';
COMMENT ON COLUMN arms.slice IS 'NULL, for all users. The view slices makes rows of this shape for each slice.';

-- What several views look up.

-- Always true. A file in DuckDB 1.4's format loses the word MATERIALIZED, and DuckDB 2.0 then works a CTE that only
-- reads another out again for each reader. It never does that to one with a volatile filter.
CREATE OR REPLACE MACRO _once() AS random() >= 0;

-- The arms that a shared benchmark adds to every run.
CREATE OR REPLACE MACRO _is_plain(variant, role) AS
variant IN ('popularity', 'buy_again', 'seen_before', 'production') AND role <> 'method';

-- The spread that rounding to single precision alone can give a figure of this size.
CREATE OR REPLACE MACRO _seed_rounding(figure) AS 2e-6 * abs(figure);

-- Experiments in which the method and the baseline score one and the same on the primary metric, for every user of
-- every seed. Without per-user scores, only 0 and 1 are taken for that.
CREATE OR REPLACE MACRO _constant_scores() AS TABLE
WITH tied AS MATERIALIZED (
    SELECT c.experiment_id, x.metric, min(x.value) AS figure, max(run_id) AS last_run
    FROM stored_results AS x
    JOIN counted_runs AS c USING (run_id)
    JOIN stored_experiments AS e ON e.experiment_id = c.experiment_id AND e.primary_metric = x.metric
    WHERE x.split = 'test' AND x.role IN ('baseline', 'method') AND e.origin <> 'ingested'
    GROUP BY c.experiment_id, x.metric
    HAVING min(x.role) <> max(x.role) AND max(x.value) - min(x.value) <= 1e-9 * abs(min(x.value))
)
SELECT
    experiment_id, 'constant_scores' AS kind,
    printf(
        'The method and the baseline both score %.4g on %s throughout, so this test cannot tell arms apart. '
        || 'The test labels are probably all the same, or there is nothing in them to find.', figure, t.metric
    ) AS detail
FROM stored_results AS x
JOIN counted_runs AS c USING (run_id)
JOIN tied AS t USING (experiment_id, metric)
WHERE x.split = 'test' AND x.role IN ('baseline', 'method')
    AND x.run_id <= (SELECT coalesce(max(last_run), '') FROM tied)  -- as in _new_moments
GROUP BY experiment_id, t.metric, figure
HAVING bool_and(coalesce(
    list_aggregate(user_scores, 'max') - list_aggregate(user_scores, 'min') <= _seed_rounding(figure), figure IN (0, 1)
));

-- Each experiment's invalidating findings.
CREATE OR REPLACE MACRO _faults() AS TABLE
SELECT
    experiment_id,
    list({'variant': variant, 'metric': metric, 'kind': kind, 'detail': coalesce(detail, kind)}) AS found
FROM (
    SELECT experiment_id, variant, metric, kind, detail FROM recorded_findings WHERE invalidates
    UNION ALL BY NAME
    SELECT * FROM _constant_scores()
)
GROUP BY experiment_id;

-- Each experiment's failed preconditions, in the shape of its faults.
CREATE OR REPLACE MACRO _failed_preconditions() AS TABLE
SELECT experiment_id, list({'variant': variant, 'metric': metric, 'detail': coalesce(detail, kind)}) AS unmet
FROM recorded_findings
WHERE kind = 'precondition_failed'
GROUP BY experiment_id;

-- The detail of one of the findings that apply to an arm's metric.
CREATE OR REPLACE MACRO _fault_of(found, arm, name) AS
list_aggregate(list_transform(found, lambda _f:
    CASE WHEN coalesce(_f.variant = arm, true) AND coalesce(_f.metric = name, true) THEN _f.detail END
), 'min');

-- The direction of each metric that some result gives without one.
CREATE OR REPLACE MACRO _directions() AS TABLE
SELECT metric, metric_direction(metric) AS direction
FROM (SELECT DISTINCT metric FROM stored_results WHERE higher_is_better IS NULL);

-- Each arm's mean on the validation split. A higher `merit` is better. It is NULL for a result that must not be chosen.
CREATE OR REPLACE MACRO _validated() AS TABLE
WITH means AS (
    SELECT
        c.experiment_id, x.variant, x.role, x.metric, count(x.value) AS n, avg(x.value) AS validation_mean,
        count(x.value) < count(*) AS non_finite, bool_or(x.higher_is_better) AS stated_direction
    FROM stored_results AS x
    JOIN counted_runs AS c USING (run_id)
    WHERE x.split = 'validation' AND x.role IN ('baseline', 'method')
    GROUP BY ALL
),
-- A fault that lies in the test results must not steer the choice: that would be choosing by test.
faults AS (
    SELECT experiment_id, list({'variant': variant, 'metric': metric, 'detail': 'fault'}) AS found
    FROM recorded_findings
    WHERE invalidates AND kind IS DISTINCT FROM 'non_finite_result'
    GROUP BY experiment_id
)
SELECT
    v.* EXCLUDE (non_finite, stated_direction),
    CASE WHEN NOT v.non_finite AND _fault_of(f.found, v.variant, v.metric) IS NULL
        THEN (2 * coalesce(v.stated_direction, d.direction)::INTEGER - 1) * v.validation_mean END AS merit
FROM means AS v
LEFT JOIN _directions() AS d USING (metric)
LEFT JOIN faults AS f USING (experiment_id);

-- Every claim of every description of a paper. A lower `trust` comes first.
CREATE OR REPLACE MACRO _stated_claims() AS TABLE
WITH descriptions AS (
    SELECT
        paper, source, list_position(['builtin', 'local', 'ingested'], origin) AS trust,
        json_transform(facts -> 'claims', '[{"claim": "VARCHAR", "description": "VARCHAR", "value": "DOUBLE",
            "value_text": "VARCHAR", "unit": "VARCHAR", "setting": "VARCHAR", "baseline": "VARCHAR", "table": "VARCHAR",
            "local": {"metric": "VARCHAR", "variant": "VARCHAR", "baseline": "VARCHAR",
                "like_for_like_dataset": "VARCHAR", "tolerance_percent": "DOUBLE", "benchmark": "VARCHAR",
                "settings": "JSON"}}]') AS entries
    FROM stored_papers
    -- An edited paper.toml replaces its earlier self.
    QUALIFY rank() OVER (PARTITION BY paper, origin, source ORDER BY recorded_at DESC) = 1
)
SELECT paper, source, trust, unnest(entry), position
FROM (SELECT *, unnest(entries) AS entry, generate_subscripts(entries, 1) AS position FROM descriptions);

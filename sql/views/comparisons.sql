-- The verdicts on `pairs`, and the lifts that a source states without figures.
CREATE OR REPLACE MACRO _comparisons(pairs) AS TABLE
WITH reported AS (
    SELECT
        experiment_id, variant, baseline, metric, n::BIGINT AS n, lift_percent,
        CASE WHEN variant = 'method' THEN variant END AS role,
        true AS against_baseline,
        false AS is_primary,
        metric_direction(metric) AS higher_is_better,
        CASE WHEN n >= 3 THEN 'inconclusive' ELSE 'too few seeds' END AS verdict,
        'As its source states it, without the figures behind it.' AS note
    FROM stored_reported_lifts AS stated
    ANTI JOIN (
        SELECT experiment_id, metric, list(variant) AS variants
        FROM stored_results
        JOIN stored_runs USING (run_id)
        WHERE split = 'test' AND stored_results.source IS NOT NULL
        GROUP BY experiment_id, metric
        HAVING bool_or(role = 'baseline')
    ) AS figured
        ON figured.experiment_id = stated.experiment_id AND figured.metric = stated.metric
        AND list_contains(figured.variants, stated.variant)
    QUALIFY row_number() OVER (PARTITION BY experiment_id, variant, metric ORDER BY n DESC NULLS LAST, source) = 1
)
SELECT
    experiment_id, e.paper, e.origin, c.* EXCLUDE (experiment_id, seed_error, top_share, top_gross_share),
    e.dataset, e.protocol, e.budget, seed_error, top_share, top_gross_share
FROM (SELECT * FROM _verdicts(pairs) UNION ALL BY NAME SELECT * FROM reported) AS c
JOIN experiments AS e USING (experiment_id)
ORDER BY e.paper, experiment_id, is_primary DESC, variant, baseline, metric;

CREATE OR REPLACE VIEW comparisons AS
WITH pairs AS (SELECT * FROM _comparison_pairs())
SELECT * FROM _comparisons(pairs);

COMMENT ON VIEW comparisons IS 'The rows of lifts, and beside them the method against other arms, and the pairs that claims name.';
COMMENT ON COLUMN comparisons.against_baseline IS 'Whether the other arm is the experiment''s baseline, as in lifts.';
COMMENT ON COLUMN comparisons.baseline IS 'The arm that it is compared with.';
COMMENT ON COLUMN comparisons.n IS 'How many seeds the comparison rests on.';
COMMENT ON COLUMN comparisons.delta IS 'mean minus baseline_mean, in the metric''s unit.';
COMMENT ON COLUMN comparisons.lift_percent IS 'delta as a percentage of the baseline''s size; NULL for a zero baseline.';
COMMENT ON COLUMN comparisons.p_value IS 'Two-sided, for no difference, before any correction.';
COMMENT ON COLUMN comparisons.p_holm IS 'After Holm''s correction: as in lifts, and over the experiment''s other rows as a second family.';
COMMENT ON COLUMN comparisons.note IS 'What else a reader of the verdict must know.';
COMMENT ON COLUMN comparisons.is_primary IS 'Whether the comparison was declared in advance, and so needs no correction.';
COMMENT ON COLUMN comparisons.baseline_label IS 'The name of the arm that it is compared with.';
COMMENT ON COLUMN comparisons.baseline_role IS 'That arm''s role.';
COMMENT ON COLUMN comparisons.baseline_mean IS 'That arm''s mean over the same seeds.';
COMMENT ON COLUMN comparisons.delta_low IS 'Where the 95% interval of delta starts.';
COMMENT ON COLUMN comparisons.delta_high IS 'Where it ends.';
COMMENT ON COLUMN comparisons.detectable_delta IS 'The smallest true difference that would get a verdict four times in five.';
COMMENT ON COLUMN comparisons.detectable_percent IS 'The same, as a percentage of the baseline.';
COMMENT ON COLUMN comparisons.interval_method IS 'seeds and users, users, paired t or unpaired t; NULL where there is no interval.';
COMMENT ON COLUMN comparisons.users IS 'How many users the interval covers. Under 20, there is no interval.';
COMMENT ON COLUMN comparisons.standard_error IS 'Of delta.';
COMMENT ON COLUMN comparisons.df IS 'The degrees of freedom of its t distribution.';
COMMENT ON COLUMN comparisons.ci95_low IS 'Where the 95% interval of lift_percent starts, before any correction.';
COMMENT ON COLUMN comparisons.ci95_high IS 'Where it ends.';
COMMENT ON COLUMN comparisons.verdict IS 'better, worse, inconclusive, too few seeds or invalid; higher or lower for an unknown direction.';
COMMENT ON COLUMN comparisons.higher_is_better IS 'The metric''s direction; NULL where unknown.';
COMMENT ON COLUMN comparisons.mean IS 'The arm''s mean over the seeds that both arms have.';
COMMENT ON COLUMN comparisons.seed_error IS 'The part of standard_error that comes from seeds, and that more seeds would shrink.';
COMMENT ON COLUMN comparisons.top_share IS 'The share of delta that the five users who add most to it make; may exceed 1.';
COMMENT ON COLUMN comparisons.top_gross_share IS 'Those five users'' share of all the users'' gains and losses together.';

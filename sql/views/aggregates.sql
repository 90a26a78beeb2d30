-- An arm that is free of the seed is paired with itself, for its spread over users.
CREATE OR REPLACE MACRO _own_pairs(arm_rows) AS TABLE
SELECT a.experiment_id, false AS against_baseline, a AS arm, a AS other, true AS same_users, false AS is_primary
FROM query_table(arm_rows) AS a
WHERE seed_free;

CREATE OR REPLACE VIEW aggregates AS
WITH all_arms AS MATERIALIZED (SELECT * FROM arms),
pairs AS (SELECT * FROM _own_pairs(all_arms)),
own AS MATERIALIZED (SELECT * FROM _aligned(pairs, false) WHERE _once()),
moments AS (SELECT * FROM kept_moments UNION ALL SELECT * FROM _new_moments(own)),
over_users AS (
    SELECT experiment_id, arm.variant, arm.metric, users, sqrt(greatest(users_xx, 0)) AS user_error
    FROM own
    JOIN moments USING (pair_id)
    WHERE users >= _fewest_users()
),
errors AS (
    SELECT
        *,
        CASE WHEN seed_free THEN user_error ELSE std / sqrt(n) END AS standard_error,
        CASE WHEN standard_error IS NOT NULL THEN coalesce(users, n) - 1 END AS df
    FROM all_arms
    LEFT JOIN over_users USING (experiment_id, variant, metric)
)
SELECT
    experiment_id, paper, origin, variant, role, metric, n, mean, std,
    mean - t_critical(df) * standard_error AS ci95_low,
    mean + t_critical(df) * standard_error AS ci95_high,
    label, dataset, protocol, budget, non_finite, seed_free, standard_error, df
FROM errors
JOIN experiments USING (experiment_id);

COMMENT ON VIEW aggregates IS 'One arm''s mean over seeds of one metric, on the test split. To compare arms, use lifts.';
COMMENT ON COLUMN aggregates.n IS 'How many seeds gave a finite figure.';
COMMENT ON COLUMN aggregates.mean IS 'The mean over those seeds, or the mean that a file states.';
COMMENT ON COLUMN aggregates.std IS 'The sample standard deviation over seeds; NULL for one seed.';
COMMENT ON COLUMN aggregates.ci95_low IS 'Where the 95% t interval of the mean starts. It covers seeds, not users; for an arm that is seed_free, users.';
COMMENT ON COLUMN aggregates.ci95_high IS 'Where that interval ends.';
COMMENT ON COLUMN aggregates.label IS 'The arm''s name; the first and the last in order, where it differs by seed.';
COMMENT ON COLUMN aggregates.non_finite IS 'Whether a seed''s figure was not finite, and so is not in the mean.';
COMMENT ON COLUMN aggregates.seed_free IS 'Whether it is a deterministic method or a benchmark''s plain arm, which is judged over users alone.';
COMMENT ON COLUMN aggregates.standard_error IS 'Of the mean.';
COMMENT ON COLUMN aggregates.df IS 'The degrees of freedom of its t distribution.';

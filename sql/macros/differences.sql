-- The difference between two arms, with its standard error. docs/statistics.md gives the reasoning.

-- Under this many users there is no interval and no verdict.
CREATE OR REPLACE MACRO _fewest_users() AS 20;

-- Weighting by shares of the variance, and not by their squares as Satterthwaite does, keeps a 95% interval's coverage
-- at 95% with three seeds, where his falls under 93%.
CREATE OR REPLACE MACRO _crossed_df(of_seeds, seeds_df, of_users, users) AS
floor(1e-6 + CASE
    WHEN of_users > 0 THEN (of_seeds + of_users) / (of_seeds / seeds_df + of_users / (users - 1))
    ELSE seeds_df
END);

-- `pairs` and `all_seeds` are as for `_aligned`. In the names below, x is the arm, y the other and d their difference.
CREATE OR REPLACE MACRO _differences(pairs, all_seeds) AS TABLE
WITH aligned_pairs AS MATERIALIZED (SELECT * FROM _aligned(pairs, all_seeds) WHERE _once()),
moments AS (SELECT * FROM kept_moments UNION ALL SELECT * FROM _new_moments(aligned_pairs)),
by_seed AS (
    SELECT
        experiment_id, against_baseline, arm.metric, arm.slice, arm.variant, arm.role, arm.label,
        other.experiment_id AS other_experiment_id, other.variant AS other, other.role AS other_role,
        other.label AS other_label, coalesce(arm.higher_is_better, other.higher_is_better) AS stated_direction,
        is_primary, paired, pair_id, arm.non_finite OR other.non_finite AS non_finite,
        arm.seed_free AND other.seed_free AS seed_free,
        CASE WHEN paired THEN list_select(arm.figures, x_at) END AS x,
        CASE WHEN paired THEN list_select(other.figures, y_at) END AS y,
        CASE WHEN paired THEN len(x_at) ELSE arm.n END AS x_n,
        CASE WHEN paired THEN len(y_at) ELSE other.n END AS y_n,
        arm.n + other.n AS all_n, arm.seed_free AS x_free, other.seed_free AS y_free,
        arm.mean AS x_mean, other.mean AS y_mean, arm.std AS x_std, other.std AS y_std
    FROM aligned_pairs
),
over_seeds AS (
    SELECT
        * EXCLUDE (x, y),
        coalesce(list_aggregate(x, 'avg'), x_mean) AS mean,
        coalesce(list_aggregate(y, 'avg'), y_mean) AS other_mean,
        CASE WHEN x_free THEN 0 WHEN paired THEN list_aggregate(x, 'var_samp') ELSE x_std * x_std END / x_n AS seeds_xx,
        CASE WHEN y_free THEN 0 WHEN paired THEN list_aggregate(y, 'var_samp') ELSE y_std * y_std END / y_n AS seeds_yy,
        list_aggregate(list_transform(x, lambda figure, i: figure - y[i]), 'var_samp') / x_n AS paired_dd
    FROM by_seed
),
-- greatest skips NULLs: without per-user scores, the users' share is zero.
variances AS (
    SELECT
        *,
        CASE WHEN paired THEN paired_dd ELSE seeds_xx + seeds_yy END AS seeds_dd,
        greatest(users_xx - 2 * users_xy + users_yy, 0) AS users_dd,
        greatest(x_n - 1, 1) AS x_df,
        greatest(y_n - 1, 1) AS y_df,
        5e-8 * (abs(mean) + abs(other_mean)) AS rounding,
        coalesce(users < _fewest_users(), false) AS few_users,
        -- Seeds that changed nothing are one observation, unless there are users to go by.
        users IS NULL AND sqrt(seeds_xx * x_n + seeds_yy * y_n) <= _seed_rounding(abs(mean) + abs(other_mean))
            AS no_spread
    FROM over_seeds
    LEFT JOIN moments USING (pair_id)
),
errors AS (
    SELECT
        *,
        CASE
            WHEN no_spread OR few_users THEN NULL
            WHEN sqrt(seeds_dd + users_dd) <= rounding THEN 0
            ELSE sqrt(seeds_dd + users_dd)
        END AS standard_error,
        CASE
            WHEN paired OR NOT seeds_dd > 0 THEN greatest(x_df, y_df)
            ELSE pow(seeds_dd, 2) / (pow(seeds_xx, 2) / x_df + pow(seeds_yy, 2) / y_df)
        END AS seeds_df
    FROM variances
)
SELECT
    experiment_id, metric, slice, variant, role, label, other_experiment_id, other, other_role, other_label,
    stated_direction, is_primary, against_baseline, non_finite, no_spread, few_users, users, mean, other_mean,
    CASE WHEN x_free = y_free THEN least(x_n, y_n) WHEN x_free THEN y_n ELSE x_n END AS n,
    seed_free, all_n > x_n + y_n AS unpaired_seeds,
    CASE WHEN abs(mean - other_mean) <= rounding THEN 0 ELSE mean - other_mean END AS delta,
    CASE
        WHEN users > 0 THEN CASE WHEN seed_free THEN 'users' ELSE 'seeds and users' END
        WHEN paired THEN 'paired t'
        ELSE 'unpaired t'
    END AS design,
    standard_error,
    sqrt(seeds_dd) AS seed_error,
    _crossed_df(seeds_dd, seeds_df, users_dd, users) AS df,
    greatest(-1, least(1, coalesce(third / pow(nullif(standard_error, 0), 3), 0))) AS skew,
    differing, top_share, top_gross_share,
    CASE WHEN NOT few_users AND (users > 0 OR NOT x_free) THEN sqrt(seeds_xx + greatest(users_xx, 0)) END AS own_error,
    _crossed_df(seeds_xx, x_df, users_xx, users) AS own_df,
    -- Another sample of users would move the other arm too, which a percentage of it has to allow for.
    CASE WHEN users > 0 AND standard_error IS NOT NULL THEN sqrt(seeds_yy + greatest(users_yy, 0)) END AS other_error,
    _crossed_df(seeds_yy, y_df, users_yy, users) AS other_df,
    (seeds_xx - seeds_yy - seeds_dd) / 2 + users_xy - users_yy AS covariance
FROM errors;

-- All that the statistics need of the per-user scores of two arms. docs/statistics.md gives the reasoning.
--
-- `pairs` names a table with `arm` and `other`, two rows of the view `arms`; `same_users`, false where their per-user
-- scores are known not to line up; and `experiment_id`, `against_baseline` and `is_primary`, which are passed on.
-- In the names below, x is the arm, y the other and d their difference.

-- Each pair with the runs that it rests on. Seeds that both arms have are paired. Where their seeds differ,
-- `all_seeds` keeps every one, unpaired. One run stands for an arm that is free of the seed.
CREATE OR REPLACE MACRO _aligned(pairs, all_seeds) AS TABLE
WITH matched AS (
    SELECT *, list_sort(list_filter(arm.seeds, lambda seed: list_contains(other.seeds, seed))) AS shared
    FROM query_table(pairs)
),
designed AS (
    SELECT
        *,
        coalesce(
            len(shared) > 0 AND NOT (arm.seed_free OR other.seed_free)
            AND (NOT all_seeds OR len(shared) = greatest(arm.n, other.n)),
            false
        ) AS paired
    FROM matched
),
placed AS (
    SELECT
        *,
        list_transform(CASE WHEN paired THEN shared ELSE list_sort(list_distinct(arm.seeds)) END,
            lambda seed: list_position(arm.seeds, seed)) AS x_at,
        list_transform(CASE WHEN paired THEN shared ELSE list_sort(list_distinct(other.seeds)) END,
            lambda seed: list_position(other.seeds, seed)) AS y_at
    FROM designed
),
chosen AS (
    SELECT
        * EXCLUDE (shared),
        CASE WHEN arm.seed_free THEN list_sort(arm.runs)[:1] ELSE list_select(arm.runs, x_at) END AS x_runs,
        CASE WHEN other.seed_free THEN list_sort(other.runs)[:1] ELSE list_select(other.runs, y_at) END AS y_runs
    FROM placed
)
SELECT
    *,
    CASE WHEN same_users AND len(x_runs) > 0 AND len(y_runs) > 0 THEN md5(concat_ws(
        chr(0), x_runs::VARCHAR, y_runs::VARCHAR, arm.variant, other.variant, arm.metric, arm.slice, paired
    )) END AS pair_id
FROM chosen;

-- Working out moments reads every per-user score, so a fold keeps them here. A finished run never changes, and
-- `pair_id` names the runs, so a row cannot go out of date. The views work out any that is missing, and the table
-- starts empty whenever they are defined anew.
CREATE OR REPLACE TABLE kept_moments (
    pair_id VARCHAR,
    users BIGINT,  -- NULL, like all below, where the scores are absent or are not of the same users
    users_xx DOUBLE,  -- how the arms' means would vary, and covary, in another sample of users
    users_xy DOUBLE,
    users_yy DOUBLE,
    third DOUBLE,  -- the third cumulant of the mean difference
    differing BIGINT,  -- the users for whom the arms differ
    top_share DOUBLE,  -- the share of the net difference that five users make
    top_gross_share DOUBLE  -- their share of all gains and losses together
);

-- The mean over seeds of each user's scores.
CREATE OR REPLACE MACRO _mean_scores(seeds) AS
list_transform(
    list_reduce(seeds, lambda _total, _next: list_transform(_total, lambda _score, _user: _score + _next[_user])),
    lambda _sum: _sum / len(seeds)
);

-- The sum of the products of two lists' deviations from their means. `ones` is as long as they are: an inner product
-- is several times faster than `sum` over a list.
CREATE OR REPLACE MACRO _products(a, b, ones) AS
list_inner_product(a, b) - list_inner_product(a, ones) * list_inner_product(b, ones) / len(ones);

-- `xs` and `ys` hold each seed's per-user scores, and `x` and `y` their means over seeds. Products of the same seed
-- are taken out, since a seed's own noise is in the seeds' variance already. With xs = ys this is
-- (MS users - MS residual) / (seeds × users) of a two-way analysis of variance.
CREATE OR REPLACE MACRO _user_covariance(xs, ys, x, y, ones, same_seeds) AS
CASE
    WHEN same_seeds AND len(xs) > 1 THEN (
        len(xs) * _products(x, y, ones)
        - list_aggregate(list_transform(xs, lambda _x, _seed: _products(_x, ys[_seed], ones)), 'avg')
    ) / (len(xs) - 1)
    ELSE _products(x, y, ones)
END / len(ones) / nullif(len(ones) - 1, 0);

-- The rows that `kept_moments` lacks for `aligned`, a table from `_aligned`. With none, no score is read.
CREATE OR REPLACE MACRO _new_moments(aligned) AS TABLE
WITH missing AS (
    SELECT DISTINCT ON (pair_id)
        pair_id, paired, arm.metric, arm.slice, len(x_runs) AS x_n, len(y_runs) AS y_n, x_runs || y_runs AS runs,
        arm.variant AS x_variant, other.variant AS y_variant
    FROM query_table(aligned)
    -- As an ANTI JOIN, DuckDB would copy every pair's lists into a hash table.
    WHERE pair_id IS NOT NULL AND pair_id NOT IN (SELECT pair_id FROM kept_moments)
),
wanted AS MATERIALIZED (
    SELECT *, CASE WHEN place <= x_n THEN x_variant ELSE y_variant END AS variant
    FROM (SELECT * EXCLUDE (runs), unnest(runs) AS run_id, generate_subscripts(runs, 1) AS place FROM missing)
),
-- The bound on run_id changes no result. It reaches the tables' scans and stops them where nothing is wanted, which a
-- join with no rows does not.
samples AS (
    SELECT w.*, r.sample
    FROM wanted AS w
    JOIN (
        SELECT run_id, CASE WHEN len(user_ids) > 0 THEN hash(user_ids) END AS sample
        FROM stored_runs
        WHERE run_id <= (SELECT coalesce(max(run_id), '') FROM wanted)
    ) AS r USING (run_id)
),
scores AS (
    SELECT run_id, variant, metric, NULL AS slice, user_scores
    FROM stored_results
    WHERE split = 'test' AND run_id <= (SELECT coalesce(max(run_id), '') FROM wanted)
    UNION ALL
    SELECT run_id, variant, metric, slice, user_scores
    FROM stored_slices
    WHERE run_id <= (SELECT coalesce(max(run_id), '') FROM wanted WHERE slice IS NOT NULL)
),
gathered AS (
    SELECT
        pair_id, paired, x_n, y_n, list(place) AS places, list(user_scores) AS scores,
        CASE
            WHEN count(user_scores) = x_n + y_n AND min(len(user_scores)) = max(len(user_scores))
                AND coalesce(min(sample) = max(sample), true)
            THEN nullif(max(len(user_scores)), 0)
        END AS users
    FROM scores AS s
    JOIN samples AS w
        ON w.run_id = s.run_id AND w.variant = s.variant AND w.metric = s.metric AND w.slice IS NOT DISTINCT FROM s.slice
    GROUP BY pair_id, paired, x_n, y_n
),
sides AS (
    SELECT
        pair_id, paired, users, list_resize([]::DOUBLE[], coalesce(users, 0), 1) AS ones,
        list_select(scores, CASE WHEN users > 0 THEN list_grade_up(places)[:x_n] END)::DOUBLE[][] AS xs,
        list_select(scores, CASE WHEN users > 0 THEN list_grade_up(places)[x_n + 1:] END)::DOUBLE[][] AS ys
    FROM gathered
),
averaged AS (SELECT *, _mean_scores(xs) AS x, _mean_scores(ys) AS y FROM sides),
covaried AS (
    SELECT
        pair_id, users, ones,
        _user_covariance(xs, xs, x, x, ones, true) AS users_xx,
        _user_covariance(xs, ys, x, y, ones, paired) AS users_xy,
        _user_covariance(ys, ys, y, y, ones, true) AS users_yy,
        list_sort(list_filter(
            list_transform(x, lambda _score, _user: _score - y[_user]), lambda _gain: abs(_gain) > 1e-12
        )) AS d
    FROM averaged
),
summed AS (
    SELECT
        * EXCLUDE (d, ones),
        len(d) AS differing,
        coalesce(list_aggregate(d, 'sum'), 0) AS net,
        list_inner_product(d, d) AS squares,
        list_inner_product(d, list_transform(d, lambda _gain: _gain * _gain)) AS cubes,
        list_aggregate(list_transform(d, lambda _gain: abs(_gain)), 'sum') AS gross,
        list_aggregate(list_filter(d[-5:], lambda _gain: _gain > 0), 'sum') AS top_gains,
        list_aggregate(list_filter(d[:5], lambda _gain: _gain < 0), 'sum') AS top_losses
    FROM covaried
)
SELECT
    pair_id, users, users_xx, users_xy, users_yy,
    (cubes - 3 * squares * net / users + 2 * pow(net, 3) / pow(users, 2)) / pow(users, 3) AS third,
    differing,
    CASE WHEN net > 0 THEN top_gains ELSE top_losses END / nullif(net, 0) AS top_share,
    abs(CASE WHEN net > 0 THEN top_gains ELSE top_losses END) / gross AS top_gross_share
FROM summed;

-- Intervals, p-values and verdicts for pairs of arms, which `_aligned` describes.

-- Each pair taken alone. `barred` is the verdict of a pair that can have no other, whatever its p-value.
CREATE OR REPLACE MACRO _tested(pairs, all_seeds) AS TABLE
WITH scaled AS (
    SELECT
        *,
        t_critical(df) AS critical,
        coalesce(t_critical(other_df) * other_error, 0) AS other_margin,
        CASE WHEN standard_error > 0 THEN abs(delta) / standard_error END AS t,
        greatest(-1, least(1, coalesce(sign(other_mean) * covariance / nullif(standard_error * other_error, 0), 0)))
            AS correlation,
        nullif(abs(other_mean), 0) AS base
    FROM _differences(pairs, all_seeds)
),
-- Hall's correction counts only where it widens the interval. Where it narrows it, two users who gain would be enough.
unskewed AS (
    SELECT
        *,
        standard_error * greatest(critical, _hall_inverse(critical, skew)) AS below,
        standard_error * greatest(critical, _hall_inverse(critical, -skew)) AS above,
        CASE WHEN t IS NOT NULL THEN greatest(least(t, _hall(t, skew * sign(delta))), 0) END AS corrected_t,
        CASE WHEN base > other_margin THEN base * base - other_margin * other_margin END AS a,
        -- The smallest p-value that a sign test could give for so many users.
        least(pow(2, 1 - differing), 1) AS least_p
    FROM scaled
),
-- Fieller's bounds on delta / base are the roots of a L² - 2 b L + c. With no margin on the base, they are those of
-- delta divided by it. Either way they exclude zero just when those of delta do.
fieller AS (
    SELECT
        *,
        CASE WHEN standard_error = 0 THEN (delta = 0)::DOUBLE ELSE t_p_value(corrected_t, df) END AS t_p,
        delta * base - correlation * below * other_margin AS b_low,
        delta * base - correlation * above * other_margin AS b_high
    FROM unskewed
),
faults AS MATERIALIZED (SELECT * FROM _faults()),
checked AS (
    SELECT
        s.*,
        coalesce(s.stated_direction, d.direction) AS higher_is_better,
        coalesce(
            _fault_of(own.found, s.variant, s.metric), _fault_of(others.found, s.other, s.metric),
            CASE WHEN non_finite THEN 'A result was not finite.' END
        ) AS fault
    FROM fieller AS s
    LEFT JOIN _directions() AS d USING (metric)
    LEFT JOIN faults AS own ON own.experiment_id = s.experiment_id
    LEFT JOIN faults AS others ON others.experiment_id = s.other_experiment_id
)
SELECT
    experiment_id, variant, role, other AS baseline, metric, slice, n, delta,
    100 * delta / base AS lift_percent,
    100 * (b_low - sqrt(greatest(b_low * b_low - a * (delta * delta - below * below), 0))) / a AS ci95_low,
    100 * (b_high + sqrt(greatest(b_high * b_high - a * (delta * delta - above * above), 0))) / a AS ci95_high,
    CASE WHEN differing < 50 AND t_p < least_p THEN least_p ELSE t_p END AS p_value,
    CASE WHEN fault IS NOT NULL THEN 'invalid' WHEN coalesce(n, 0) < 3 AND NOT seed_free THEN 'too few seeds' END AS barred,
    nullif(concat_ws(' ',
        fault,
        CASE
            WHEN no_spread AND seed_free THEN 'There are no per-user scores to judge by.'
            WHEN no_spread THEN 'The seed changes nothing, so without per-user scores there is no spread to judge by.'
        END,
        CASE WHEN few_users THEN printf('A verdict needs %d users, and there are %d.', _fewest_users(), users) END,
        CASE WHEN seed_error IS NULL AND n > 1 THEN 'No spread is stated.' END,
        CASE WHEN standard_error = 0 AND delta = 0 THEN 'The two arms gave the same results.' END,
        CASE WHEN t_p < 0.05 AND differing < 6 THEN printf('The arms differ for only %d users.', differing) END,
        CASE WHEN unpaired_seeds THEN 'Seeds that only one arm has are left out.' END,
        CASE WHEN other_mean = 0 THEN 'The baseline is zero, so there is no percentage.' END,
        CASE WHEN base <= other_margin THEN 'The baseline is too near zero for the percentage to have bounds.' END
    ), '') AS note,
    is_primary, against_baseline, higher_is_better, label, other_label AS baseline_label, other_role AS baseline_role,
    mean, other_mean AS baseline_mean, other_experiment_id AS baseline_experiment_id,
    delta - below AS delta_low,
    delta + above AS delta_high,
    mean - t_critical(own_df) * own_error AS mean_low,
    mean + t_critical(own_df) * own_error AS mean_high,
    CASE WHEN standard_error IS NOT NULL THEN design END AS interval_method,
    users, standard_error, seed_error, top_share, top_gross_share,
    CASE WHEN standard_error IS NOT NULL THEN df::BIGINT END AS df
FROM checked;

-- `p` is the p-value after any correction.
CREATE OR REPLACE MACRO _verdict(barred, p, higher_is_better, delta) AS
CASE
    WHEN barred IS NOT NULL THEN barred
    WHEN coalesce(p, 1) >= 0.05 THEN 'inconclusive'
    WHEN higher_is_better IS NULL THEN CASE WHEN delta > 0 THEN 'higher' ELSE 'lower' END
    WHEN higher_is_better = (delta > 0) THEN 'better'
    ELSE 'worse'
END;

-- Holm's correction, the verdict, and the effect that could have been detected. `tested` names a table from `_tested`
-- with a further column `family`: rows that share it are corrected together, and one with NULL is not corrected.
CREATE OR REPLACE MACRO _holm(tested) AS TABLE
WITH members AS MATERIALIZED (SELECT * FROM query_table(tested) WHERE _once()),
-- Sorting two columns and joining them back is quicker than sorting the whole rows.
ranked AS (
    SELECT family, p_value, count(p_value) OVER (PARTITION BY family ORDER BY p_value DESC NULLS FIRST) AS remaining
    FROM members
    WHERE family IS NOT NULL
),
steps AS (
    SELECT DISTINCT
        family, p_value, max(remaining) OVER stepwise AS tests, max(p_value * remaining) OVER stepwise AS stepped
    FROM ranked
    WINDOW stepwise AS (PARTITION BY family ORDER BY p_value NULLS LAST)
),
corrected AS (
    SELECT
        m.*, coalesce(s.tests, 1) AS tests,
        CASE WHEN m.p_value IS NOT NULL THEN least(1, coalesce(s.stepped, m.p_value)) END AS p_holm
    FROM members AS m
    LEFT JOIN steps AS s ON s.family = m.family AND s.p_value IS NOT DISTINCT FROM m.p_value
),
powered AS (
    SELECT
        * EXCLUDE (hurdle),
        -- The noncentral t by its normal approximation (Abramowitz and Stegun 26.7.10); 0.8416 gives 80% power.
        nullif(standard_error, 0) * (hurdle * (1 - 0.25 / df) + 0.8416 * sqrt(1 + hurdle * hurdle / df / 2))
            AS detectable_delta
    FROM (SELECT *, CASE WHEN tests > 1 THEN _t_critical_among(tests, df) ELSE t_critical(df) END AS hurdle FROM corrected)
)
SELECT
    * EXCLUDE (family, barred, note),
    _verdict(barred, p_holm, higher_is_better, delta) AS verdict,
    nullif(concat_ws(' ', note,
        CASE WHEN p_value < 0.05 AND p_holm >= 0.05 THEN 'Not significant after Holm''s correction.' END
    ), '') AS note,
    100 * detectable_delta / nullif(abs(baseline_mean), 0) AS detectable_percent
FROM powered;

-- Of an experiment's pairs that are not primary, those against its baseline are one family and the rest another.
CREATE OR REPLACE MACRO _verdicts(pairs) AS TABLE
WITH in_families AS (
    SELECT *, CASE WHEN NOT is_primary THEN experiment_id || against_baseline END AS family FROM _tested(pairs, false)
)
SELECT
    experiment_id, variant, role, baseline, metric, n, delta, lift_percent, ci95_low, ci95_high, p_value, p_holm,
    verdict, note, is_primary, against_baseline, higher_is_better, label, baseline_label, baseline_role, mean,
    baseline_mean, delta_low, delta_high, detectable_delta, detectable_percent, interval_method,
    CASE WHEN interval_method IS NOT NULL OR users < _fewest_users() THEN users END AS users,
    standard_error, df, seed_error, top_share, top_gross_share
FROM _holm(in_families);

-- How many seeds, from `fewest` to 100, would bring an interval's half-width within `room`, at the spread that `n`
-- seeds showed; NULL if none. `seed_error` is the part of `standard_error` that seeds shrink. `extra` adds standard errors
-- to the half-width, as 0.84 does for 80% power.
CREATE OR REPLACE MACRO _seeds_for(room, n, standard_error, seed_error, fewest, at_90, extra) AS
list_filter(range(fewest, 101), lambda _s:
    sqrt(
        pow(extra + CASE WHEN at_90 THEN _t_critical_90(_s - 1) ELSE t_critical(_s - 1) END, 2) * pow(seed_error, 2) * n / _s
        + pow(extra + CASE WHEN at_90 THEN 1.645 ELSE 1.96 END, 2) * greatest(pow(standard_error, 2) - pow(seed_error, 2), 0)
    ) <= room
)[1];

-- The pairs of arms that are compared within an experiment, in the shape that `_aligned` takes.

-- Each arm beside the baseline. A script can give that role to different arms in different seeds; the first by key has it.
CREATE OR REPLACE MACRO _baseline_pairs(arm_rows) AS TABLE
WITH contested AS (
    SELECT experiment_id, metric, min(variant) AS chosen
    FROM query_table(arm_rows)
    WHERE role = 'baseline'
    GROUP BY experiment_id, metric
    HAVING count(*) > 1
),
baselines AS (
    SELECT b.*
    FROM query_table(arm_rows) AS b
    LEFT JOIN contested USING (experiment_id, metric)
    WHERE b.role = 'baseline' AND coalesce(b.variant = chosen, true)
)
SELECT m.experiment_id, true AS against_baseline, m AS arm, b AS other, true AS same_users, m.is_main AS is_primary
FROM query_table(arm_rows) AS m
JOIN baselines AS b ON b.experiment_id = m.experiment_id AND b.metric = m.metric AND b.variant <> m.variant;

-- Those, and against the other arms: the method on the primary metric, its headline rivals, and what claims name.
CREATE OR REPLACE MACRO _comparison_pairs() AS TABLE
WITH claimed AS (
    SELECT paper, list((local.metric, coalesce(local.variant, ''), local.baseline)) AS pairs
    FROM _stated_claims()
    WHERE local.baseline IS NOT NULL
    GROUP BY paper
),
all_arms AS MATERIALIZED (SELECT * FROM arms),
rivals AS (
    SELECT experiment_id, b.metric, b.variant, b AS other, list_contains(p.headline_variants, b.variant) AS headline, c.pairs
    FROM all_arms AS b
    JOIN experiments AS e USING (experiment_id)
    LEFT JOIN papers AS p USING (paper)
    LEFT JOIN claimed AS c USING (paper)
    WHERE b.role IS DISTINCT FROM 'baseline'
)
SELECT * FROM _baseline_pairs(all_arms)
UNION ALL
SELECT m.experiment_id, false, m, b.other, true, coalesce(m.is_main AND b.headline, false)
FROM all_arms AS m
JOIN rivals AS b ON b.experiment_id = m.experiment_id AND b.metric = m.metric AND b.variant <> m.variant
WHERE m.is_main
    OR list_contains(b.pairs, (m.metric, m.variant, b.variant))
    OR m.role = 'method' AND (b.headline OR list_contains(b.pairs, (m.metric, '', b.variant)));

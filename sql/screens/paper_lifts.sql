-- Every lift, and the method against each of its other arms. An experiment's headline is chosen by role and name,
-- never by its size.
SELECT
    experiment_id, paper, variant, label, role, baseline, baseline_label, against_baseline, metric, higher_is_better,
    n, users, is_primary, verdict, note, name,
    lift_percent, ci95_low, ci95_high, delta, delta_low, delta_high, detectable_delta, detectable_percent,
    row_number() OVER (
        PARTITION BY experiment_id
        ORDER BY NOT against_baseline, NOT is_primary, role IS DISTINCT FROM 'method',
            metric IS DISTINCT FROM declared, metric, variant
    ) = 1 AS is_headline
FROM comparisons
LEFT JOIN (SELECT paper, name, primary_metric AS declared FROM papers) USING (paper)
WHERE origin <> 'trial'
ORDER BY NOT is_headline, NOT is_primary, metric, role, variant, baseline

CREATE OR REPLACE VIEW lifts AS
WITH all_arms AS MATERIALIZED (SELECT * FROM arms),
pairs AS (SELECT * FROM _baseline_pairs(all_arms))
SELECT * EXCLUDE (against_baseline, baseline_role, seed_error, top_share, top_gross_share) FROM _comparisons(pairs);

COMMENT ON VIEW lifts IS 'Each arm against its experiment''s baseline, on each metric: the lift, its interval and the verdict. An experiment''s rows come together, its primary one first.';
COMMENT ON COLUMN lifts.baseline IS 'The experiment''s baseline arm.';
COMMENT ON COLUMN lifts.n IS 'How many seeds the comparison rests on.';
COMMENT ON COLUMN lifts.delta IS 'mean minus baseline_mean, in the metric''s unit.';
COMMENT ON COLUMN lifts.lift_percent IS 'delta as a percentage of the baseline''s size; NULL for a zero baseline.';
COMMENT ON COLUMN lifts.p_value IS 'Two-sided, for no difference, before any correction.';
COMMENT ON COLUMN lifts.p_holm IS 'After Holm''s correction over the experiment''s rows that are not primary.';
COMMENT ON COLUMN lifts.note IS 'What else a reader of the verdict must know.';
COMMENT ON COLUMN lifts.is_primary IS 'Whether it is the method on the primary metric, which needs no correction.';
COMMENT ON COLUMN lifts.baseline_label IS 'The baseline''s name.';
COMMENT ON COLUMN lifts.baseline_mean IS 'The baseline''s mean over the same seeds.';
COMMENT ON COLUMN lifts.delta_low IS 'Where the 95% interval of delta starts.';
COMMENT ON COLUMN lifts.delta_high IS 'Where it ends.';
COMMENT ON COLUMN lifts.detectable_delta IS 'The smallest true difference that would get a verdict four times in five.';
COMMENT ON COLUMN lifts.detectable_percent IS 'The same, as a percentage of the baseline.';
COMMENT ON COLUMN lifts.interval_method IS 'seeds and users, users, paired t or unpaired t; NULL where there is no interval.';
COMMENT ON COLUMN lifts.users IS 'How many users the interval covers. Under 20, there is no interval.';
COMMENT ON COLUMN lifts.standard_error IS 'Of delta.';
COMMENT ON COLUMN lifts.df IS 'The degrees of freedom of its t distribution.';
COMMENT ON COLUMN lifts.ci95_low IS 'Where the 95% interval of lift_percent starts, before any correction.';
COMMENT ON COLUMN lifts.ci95_high IS 'Where it ends.';
COMMENT ON COLUMN lifts.verdict IS 'better, worse, inconclusive, too few seeds or invalid; higher or lower for an unknown direction.';
COMMENT ON COLUMN lifts.higher_is_better IS 'The metric''s direction; NULL where unknown.';
COMMENT ON COLUMN lifts.mean IS 'The arm''s mean over the seeds that both arms have.';

-- A table, since DuckDB would plan a view's VALUES row by row in every query that needs a direction.
CREATE OR REPLACE TABLE builtin_metrics (metric VARCHAR, higher_is_better BOOLEAN, aliases VARCHAR[]);
INSERT INTO builtin_metrics VALUES
    ('acc_norm', true, []),
    ('accuracy', true, ['acc']),
    ('auc', true, ['auroc', 'roc_auc', 'auc_roc']),
    ('average_precision', true, ['ap']),
    ('bleu', true, []),
    ('click', true, ['clicks']),
    ('click_per_slate', true, ['clicks_per_slate']),
    ('coverage', true, []),
    ('ctr', true, []),
    ('cvr', true, []),
    ('dcg', true, []),
    ('diversity', true, []),
    ('exact_match', true, ['em']),
    ('explained_variance', true, []),
    ('f1', true, ['f1_score']),
    ('gauc', true, []),
    ('gmv', true, []),
    ('gmv_proxy_per_slate', true, ['gmv_proxy']),
    ('hit', true, ['hr', 'hits', 'hit_rate', 'hitrate', 'hit_ratio']),
    ('ilad', true, []),
    ('macro_f1', true, ['macro_f1_score', 'f1_macro']),
    ('map', true, ['mean_average_precision']),
    ('mcc', true, ['matthews_correlation']),
    ('micro_f1', true, ['micro_f1_score', 'f1_micro']),
    ('mrr', true, ['mean_reciprocal_rank']),
    ('ndcg', true, []),
    ('novelty', true, []),
    ('pass', true, []),
    ('pay', true, []),
    ('pay_per_slate', true, []),
    ('pearson', true, []),
    ('pr_auc', true, ['auprc', 'auc_pr']),
    ('precision', true, []),
    ('r2', true, ['r_2', 'r_squared', 'rsquared']),
    ('recall', true, []),
    ('reward', true, []),
    ('rouge_1', true, ['rouge1']),
    ('rouge_2', true, ['rouge2']),
    ('rouge_l', true, ['rougel']),
    ('spearman', true, []),
    ('success', true, []),
    ('throughput', true, []),
    ('v_measure', true, []),
    ('badcase', false, ['bad_case']),
    ('bits_per_byte', false, ['bpb']),
    ('brier', false, []),
    ('cer', false, []),
    ('cost', false, []),
    ('cross_entropy', false, []),
    ('ece', false, []),
    ('error', false, ['error_rate']),
    ('head_share', false, []),
    ('jsd', false, []),
    ('latency', false, []),
    ('logloss', false, ['log_loss']),
    ('loss', false, []),
    ('mae', false, []),
    ('mape', false, []),
    ('mse', false, []),
    ('msle', false, []),
    ('nll', false, []),
    ('perplexity', false, ['ppl']),
    ('regret', false, []),
    ('rmse', false, []),
    ('rmsle', false, []),
    ('wer', false, []);

CREATE OR REPLACE VIEW metrics AS
WITH entries AS (
    SELECT metric, higher_is_better, aliases, false AS added FROM builtin_metrics
    UNION ALL
    SELECT metric, higher_is_better, list_filter([alias], lambda name: name IS NOT NULL), true FROM stored_metrics
)
-- arg_max skips NULLs, so the user's direction replaces the built-in one only where there is one.
SELECT metric, arg_max(higher_is_better, added) AS higher_is_better, list_sort(flatten(list(aliases))) AS aliases
FROM entries
GROUP BY metric;

COMMENT ON VIEW metrics IS 'Metric names, their other spellings and their directions. `engine metrics` adds to it.';
COMMENT ON COLUMN metrics.metric IS 'The name that results use. It also covers its cut-offs, as hit covers hit_at_10.';
COMMENT ON COLUMN metrics.higher_is_better IS 'NULL where the direction is unknown.';
COMMENT ON COLUMN metrics.aliases IS 'Other names, which ingest replaces with this one.';

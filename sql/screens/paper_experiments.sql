-- Each experiment, with the settings that were changed for it. The first of a paper speaks for it: run here, with
-- results, not smoke, not a positive control, not a stand-in, and the last to finish a run.
SELECT
    experiment_id, paper, origin, dataset, protocol, budget, created_at, benchmark_id, benchmark, shared_benchmark, trials,
    own_kind, coalesce(dataset LIKE 'generated-%', false) AS is_generated,
    experiment_id IN (SELECT experiment_id FROM stored_findings WHERE kind = 'stand_in') AS is_stand_in,
    coalesce(finished, 0) AS finished, row_number() OVER (ORDER BY created_at, experiment_id) AS number,
    array_to_string(list_transform(json_keys(settings), lambda key: key || '=' || (settings ->> key)), ' ') AS changed
FROM experiments
LEFT JOIN (SELECT paper, own_kind FROM papers) USING (paper)
LEFT JOIN (
    SELECT
        experiment_id,
        min(request -> 'changed') AS settings,
        count(*) FILTER (status = 'finished') AS finished,
        max(finished_at) FILTER (status = 'finished') AS finished_at
    FROM stored_runs
    GROUP BY experiment_id
) USING (experiment_id)
WHERE origin <> 'trial'
ORDER BY
    origin = 'ingested', coalesce(finished, 0) = 0, budget IS NOT DISTINCT FROM 'smoke', is_generated, is_stand_in,
    CASE WHEN origin = 'ingested' THEN finished END DESC, finished_at DESC, created_at DESC, experiment_id

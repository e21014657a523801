-- The original spells its times in three ways, all in UTC. Python writes NaN into JSON, which json() turns into null.
INSERT INTO runs (id, workflow, step, status, turn, created_at, updated_at, completed_at, first_context, context)
SELECT instance_id, workflow_name, current_step_name, status,
    (SELECT count(*) FROM workflow_history AS history WHERE history.instance_id = old.instance_id),
    coalesce(strftime('%Y-%m-%dT%H:%M:%fZ', created_at), created_at),
    coalesce(strftime('%Y-%m-%dT%H:%M:%fZ', updated_at), updated_at),
    coalesce(strftime('%Y-%m-%dT%H:%M:%fZ', completed_at), completed_at),
    object, object
FROM (
    SELECT *, CASE
        WHEN coalesce(context, '') IN ('', 'null') THEN '{}'
        WHEN json_valid(context, 2) AND json_type(context) = 'object' THEN json(context)
        ELSE json_object('unreadable_context', context)
    END AS object
    FROM workflow_instances
) AS old
ORDER BY julianday(created_at);

INSERT INTO turns (run, turn, at, body)
SELECT number, position, coalesce(strftime('%Y-%m-%dT%H:%M:%fZ', timestamp), timestamp), json_object(
    'turn', position,
    'step_name', step_name,
    'assumed_step_name', iif(outcome_status = 'RESUMING', step_name, NULL),
    'report', json(iif(json_valid(user_report, 2), user_report, json_quote(user_report)))
)
FROM (
    SELECT *, row_number() OVER (PARTITION BY instance_id ORDER BY history_entry_id) - 1 AS position FROM workflow_history
) JOIN runs ON runs.id = instance_id;

DROP TABLE workflow_history;
DROP TABLE workflow_instances;

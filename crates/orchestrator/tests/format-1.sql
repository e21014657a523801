BEGIN TRANSACTION;
CREATE TABLE definitions (id INTEGER PRIMARY KEY, body TEXT NOT NULL UNIQUE);
INSERT INTO "definitions" VALUES(1,'{"name":"W","index":"- [One](one.md)\n- [Two](two.md)\n","steps":[{"name":"One","file":"one","goal":"","guidance":"Go on.","instructions":"Do one."},{"name":"Two","file":"two","goal":"","guidance":"Go on.","instructions":"Do two."}]}');
CREATE TABLE runs (
    number INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    workflow TEXT NOT NULL,
    definition INTEGER REFERENCES definitions,
    step TEXT NOT NULL,
    status TEXT NOT NULL,
    turn INTEGER NOT NULL,
    created_at TEXT NOT NULL,
    updated_at TEXT NOT NULL,
    completed_at TEXT,
    -- With the updates in each turn, this gives the context at any turn.
    first_context TEXT NOT NULL,
    context TEXT NOT NULL
);
INSERT INTO "runs" VALUES(1,'e270553f-6b53-4f9d-bca0-8157002ac853','W',1,'Two','RUNNING',1,'2027-01-02T08:35:36.817Z','2027-01-02T08:35:36.819Z',NULL,'{"a":1}','{"a":1,"b":2}');
CREATE TABLE turns (
    run INTEGER NOT NULL REFERENCES runs,
    turn INTEGER NOT NULL,
    at TEXT NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (run, turn)
);
INSERT INTO "turns" VALUES(1,0,'2027-01-02T08:35:36.819Z','{"turn":0,"at":"","step_name":"One","report":{"step_id":"One","next_step":"Two","message":"Done."},"context_updates":{"b":2},"next_step":"Two","status":"RUNNING","decided_by":"agent","reason":"Done."}');
CREATE INDEX runs_by_workflow ON runs (workflow);
CREATE INDEX runs_by_status ON runs (status);
COMMIT;
PRAGMA user_version = 1;

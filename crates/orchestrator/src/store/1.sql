CREATE TABLE definitions (id INTEGER PRIMARY KEY, body TEXT NOT NULL UNIQUE);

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
CREATE INDEX runs_by_workflow ON runs (workflow);
CREATE INDEX runs_by_status ON runs (status);

CREATE TABLE turns (
    run INTEGER NOT NULL REFERENCES runs,
    turn INTEGER NOT NULL,
    at TEXT NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (run, turn)
);

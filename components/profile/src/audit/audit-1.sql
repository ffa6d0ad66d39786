-- Times and durations are microseconds. Calls have a table of their own, so that a page that floods
-- registrations cannot push them out of the log.
CREATE TABLE calls (
    id INTEGER PRIMARY KEY,
    time INTEGER NOT NULL,
    origin TEXT NOT NULL,
    tool TEXT NOT NULL,
    caller TEXT NOT NULL,
    arguments TEXT NOT NULL,
    decision TEXT NOT NULL,
    decided_by TEXT NOT NULL,
    outcome TEXT,
    duration INTEGER
) STRICT;
CREATE TABLE changes (
    id INTEGER PRIMARY KEY,
    time INTEGER NOT NULL,
    origin TEXT NOT NULL,
    tool TEXT NOT NULL,
    registered INTEGER NOT NULL
) STRICT;

-- When did a thread stay longest in one function? A table cannot tell one long stall from many
-- short calls.
--
--   duckdb -cmd "create view samples as from 'samples.parquet'" < stalls.sql
with starts as (
    -- A stretch ends with another function, or with 20 ms in which the thread was not sampled.
    select event, run, tid, comm, symbol, time,
        symbol is distinct from lag(symbol) over thread
            or time - lag(time) over thread > 20_000_000 as is_start
    from samples
    window thread as (partition by event, run, tid order by time)
),
stretches as (
    select *, count(*) filter (is_start) over (partition by event, run, tid order by time) as stretch
    from starts
)
select run, any_value(comm) as comm, tid, symbol, round(min(time) / 1e9, 6) as start_seconds,
    round((max(time) - min(time)) / 1e6, 3) as milliseconds
from stretches
where symbol is not null
group by event, run, tid, stretch, symbol
order by milliseconds desc, start_seconds, run
limit 20;

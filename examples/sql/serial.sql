-- What runs while only one thread of a process is busy? More processors would not speed that up.
-- A slice is 10 ms, so record at 1,000 Hz or more.
--
--   duckdb -cmd "create view samples as from 'samples.parquet'" < serial.sql
with sliced as (
    select event, symbol, period,
        count(distinct tid) over (partition by event, run, pid, time // 10_000_000) as busy_threads
    from samples
)
select event, symbol,
    round(100 * sum(period) filter (busy_threads = 1)
        / sum(sum(period)) over (partition by event), 1) as serial_percent
from sliced
group by event, symbol
qualify serial_percent > 0
order by serial_percent desc, symbol
limit 20;

-- Which recordings spend far more of their time in a function than the others do?
--
--   duckdb -cmd "create view samples as from 'fleet/samples/*.parquet'" < outliers.sql
with costs as (
    select event, run, dso, symbol,
        100 * sum(period) / sum(sum(period)) over (partition by event, run) as percent
    from samples
    group by event, run, dso, symbol
),
-- A recording that lacks a function counts in its median, with zero.
shares as (
    select event, run, dso, symbol, coalesce(percent, 0) as percent
    from (select distinct event, run from costs)
    join (select distinct event, dso, symbol from costs where percent >= 5) using (event)
    left join costs using (event, run, dso, symbol)
)
select event, run, dso, symbol, round(percent, 1) as own_percent,
    round(median(percent) over (partition by event, dso, symbol), 1) as usual_percent
from shares
qualify own_percent - usual_percent >= 5
order by own_percent - usual_percent desc, run, symbol
limit 20;

-- Where does the time go on each kind of machine? inventory.csv is your own table, with the
-- columns `run` and `kind`.
--
--   duckdb -cmd "create view samples as from 'fleet/samples/*.parquet'" < by_inventory.sql
select event, kind, symbol,
    round(100 * sum(period) / sum(sum(period)) over (partition by event, kind), 1) as percent
from samples
left join 'inventory.csv' using (run)
group by event, kind, symbol
qualify row_number() over (partition by event, kind order by sum(period) desc, symbol) <= 5
order by event, kind, percent desc, symbol;

{% macro load_raw_tables() %}
create schema if not exists raw;
create or replace table raw.orders as
select *, timestamp '2020-01-01' as loaded_at
from (values (1, 10, 'paid'), (1, 11, 'paid'), (null, 10, 'lost'), (null, 12, 'paid')) as t(id, customer_id, status);
create or replace table raw.customers as
select *, now() as loaded_at from (values (10, 'a@example.com'), (11, null), (12, 'c@example.com')) as t(id, email);
{% endmacro %}

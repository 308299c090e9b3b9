select null::int as id, null::int as page

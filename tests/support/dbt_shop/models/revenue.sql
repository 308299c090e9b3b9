select count(*) as payments from {{ ref('payments') }}

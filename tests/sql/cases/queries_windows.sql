select id, row_number() over (partition by cust order by id desc), rank() over (order by qty), dense_rank() over (order by qty desc), percent_rank() over (order by amt nulls last), cume_dist() over (order by shop), ntile(3) over (order by id) from orders
select id, lag(qty) over (order by id), lead(qty, 2, -1) over (order by id), lag(qty, -1) over (order by id), lag(qty) ignore nulls over (order by id), lead(day, 1, '2030-01-01') over (partition by upper(shop) order by id), datediff(day, lag(day) over (order by id)) from orders
select id, sum(qty) over (order by day), sum(price) over (order by id rows between 1 preceding and 1 following), avg(price) over (partition by cust), count(*) over (), max(amt) over (order by id rows unbounded preceding), count(qty) over (order by id rows between 2 following and unbounded following) from orders
select id, first_value(qty) over w, last_value(qty) over w, last(qty, true) over w, first(amt) ignore nulls over w, nth_value(qty, 2) over w, last_value(amt) ignore nulls over w from orders window w as (partition by cust order by id)
select id, stddev(amt) over (partition by cust), collect_list(qty) over (order by id), size(collect_set(shop) over (partition by cust)), percentile(amt, 0.5) over (partition by cust), count_if(qty > 1) over (order by id), max_by(id, amt) over (partition by cust) from orders
select cust, sum(qty) / sum(sum(qty)) over (), rank() over (order by count(*) desc, cust) from orders group by cust
select id, abs(amt - avg(amt) over ()) / stddev(amt) over () > 1 from orders
select id, rank() over (order by x) from primary
select id, row_number() over (partition by cust order by 1) > 0 from orders
select id, row_number() over (order by (select null)) > 0 from orders
select row_number() over () from orders
select rank() from orders
select id from orders where row_number() over (order by id) = 1
select count(distinct qty) over () from orders
select id from orders qualify row_number() over (order by id) = 1
select sum(qty) over nope from orders
select sum(qty) filter (where id > 1) over () from orders
select id, sum(amt) over (order by qty range between 1 preceding and current row), count(*) over (order by day range between 1 preceding and 3 following), count(*) over (order by amt desc range between 2.75 preceding and current row) from orders
select id, count(*) over (order by cast(day as timestamp) range between interval 24 hours preceding and current row) from orders
select id, lag(a) over (order by id), max(r) over (order by id), sum(l) over (order by id), lag(m, 1, 0) over (order by id) from primary
select id, count(*) over (partition by x), count(*) over (partition by y * 0), row_number() over (order by t desc nulls first, id) from primary
select id, sum(qty) over (partition by upper(shop) order by day, id rows between unbounded preceding and 1 preceding) from orders
select id, approx_percentile(amt, 0.5) over (partition by cust), median(qty) over (), approx_count_distinct(shop) over (partition by cust) from orders
select skewness(amt) over () from orders -- refused

select count(*), count(1), count(qty), count(distinct qty), count(distinct cust, shop), count(cust, shop), count(null), count_if(qty > 2) from orders
select sum(qty), sum(amt), sum(price), sum(code), sum(distinct qty), avg(qty), avg(price), avg(code), mean(distinct amt) from orders
select sum(l), sum(i), avg(l), sum(f), avg(m), sum(x), avg(x), sum(null) from primary
select sum(l) from primary where l > 0
select sum(b) from primary
select sum(cast(b as int)) / count(*) from primary
select min(x), max(x), min(s), max(s), min(d), max(t), min(b), max(m), max(f), max(n), max(a) from primary
select count(*), sum(qty), avg(price), max(day), stddev(amt), count_if(qty > 1), collect_list(qty), median(qty), corr(qty, amt), bool_and(qty > 1), skewness(qty), first(qty) from orders where false
select stddev(qty), stddev_pop(amt), variance(price), var_pop(code), std(distinct qty), covar_pop(qty, amt), covar_samp(qty, amt), corr(qty, amt), skewness(amt), kurtosis(qty) from orders
select cust, stddev(qty), var_pop(qty), corr(qty, amt), covar_samp(qty, amt), skewness(qty), kurtosis(qty) from orders group by cust
select stddev(x), var_pop(x), corr(x, y), skewness(x) from primary
select corr(1, amt), stddev(0.1d), skewness(0.1d) from orders
select percentile(amt, 0.5), percentile(qty, 0.9), percentile(price, array(0, 0.25, 1)), median(price), median(qty), percentile(code, 0.3) from orders
select approx_percentile(amt, 0.5), percentile_approx(qty, 0.5), approx_percentile(price, array(0, 0.25, 0.75, 1)), approx_percentile(day, 0.5), percentile_approx(id, 0.5, 100), percentile_approx(id, 0.95), approx_percentile(code, 0.5) from orders
select approx_percentile(v, array(0.07, 0.14, 0.28, 0.5, 0.55, 0.99)) from (select explode(sequence(1, 100)) v)
select approx_percentile(v * v % 1009, array(0.1, 0.5, 0.9, 0.95)) from (select explode(sequence(1, 4000)) v)
select percentile_cont(0.3) within group (order by amt), percentile_disc(0.5) within group (order by id), percentile_disc(0.3) within group (order by qty desc), percentile_cont(0.3) within group (order by amt desc) from orders
select percentile(amt, 2) from orders
select max_by(shop, amt), min_by(id, day), max_by(qty, -amt), bool_and(qty > 0), bool_or(qty > 9), every(id > 0), any(qty < 0), some(qty > 99), bit_or(qty), bit_and(id), bit_xor(id), mode(shop) from orders
select first(qty), last(qty), first(amt, true), any_value(id), first(qty) ignore nulls, last(shop, true) from orders where cust = 2
select sort_array(collect_set(shop)), collect_list(qty), size(collect_set(cust)), sort_array(array_agg(distinct day)), concat_ws(',', sort_array(collect_list(shop))) from orders
select approx_count_distinct(cust), approx_count_distinct(shop) from orders
select count(*) filter (where qty > 2), avg(price) filter (where cust = 1), count(distinct shop) filter (where qty > 0), stddev(amt) filter (where id > 2), median(amt) filter (where id > 2) from orders
select 100.0 * count(qty) / count(*), count(qty) * 1.0 / count(*), round(100 * sum(case when qty > 0 then 1 else 0 end) / count(*), 2), cast(count(qty) as double) / count(*), avg(case when qty > 0 then 1.0 else 0.0 end), sum(price * qty) / sum(qty), count(*) - count(distinct cust), sum(qty) / nullif(count(*), 0) from orders
select count(distinct x), count(distinct y * 0), count(distinct r), count(distinct a) from primary
select count(distinct *) from crm
select max(t) - min(t), datediff(max(d), min(d)), sum(t - d), avg(t - date '2020-01-01') from primary where id < 4
select shop, count(*) from orders group by shop
select upper(shop), count(*) from orders group by UPPER(Shop)
select upper(shop) || '!', max(id) from orders o group by upper(o.shop)
select lower(shop) as s, count(*) from orders group by s
select year(day), month(day), sum(amt) from orders group by 1, 2
select length(shop), upper(shop) from orders group by shop
select qty % 2 as qty, count(*) from orders group by qty
select qty + 1 + cust from orders group by qty + 1, cust
select shop, qty from orders group by shop
select shop, count(*) from orders
select shop, cust + 1, count(*) from orders group by all
select 'k', count(*) from orders group by 1
select count(*) from orders group by 'k'
select * from crm group by id, name, shop
select count(*) from orders group by 2
select 1 from orders group by cust
select r.u, count(*) from primary group by r.u
select y * 0, count(*) from primary group by 1
select cust from orders group by cust having count(*) > 1
select cust, sum(qty) q from orders group by cust having q > 3 and max(amt) > 8
select cust, sum(qty) as qty from orders group by cust having qty > 4
select cust, sum(qty) as qty from orders group by cust having sum(qty) > 4
select count(*) from orders having count(*) > 100
select 1 from orders having max(id) > 1
select cust from orders group by cust having qty > 1
select cust + 1 as cust from orders group by cust having cust > 2
select id from orders where count(*) > 1
select max(count(*)) from orders
select typeof(max(id)) from orders
select count(*) from (select max(id) from orders)
select shop, cust, count(*) from orders group by rollup(shop, cust)
select shop, cust, sum(qty), grouping(shop), grouping_id() from orders group by cube(shop, cust)
select shop, coalesce(upper(shop), 'all'), count(shop) from orders group by shop with rollup
select shop, cust, count(*) from orders group by grouping sets ((shop), (cust, shop), ())
select shop, cust, count(*) from orders group by cust, rollup(shop)
select shop, count(*) from orders where false group by rollup(shop)
select distinct shop from orders
select distinct upper(shop), qty > 1 from orders
select count(*) from (select distinct * from orders)
select qty * 2 as twice, twice + 1 from orders
select sum(qty) as total, total / count(*) from orders
select regr_slope(amt, qty), regr_count(amt, qty) from orders
select try_sum(i), try_avg(i) from primary
select approx_count_distinct(v % 300), approx_count_distinct(v), approx_count_distinct(cast(v as string)), approx_count_distinct(v % 2000, 0.01) from (select explode(sequence(1, 4000)) v)
select approx_count_distinct(v) from (select explode(sequence(1, 1000)) v) -- refused
select max(struct(qty, id)).id, min(struct(qty, id)).id from orders
select cust, count(*) c from orders group by cust order by c desc, cust limit 1
select case when qty > 2 then 'hi' else 'lo' end, count(*) from orders group by case when qty > 2 then 'hi' else 'lo' end
select date_trunc('month', day) m, count(*) from orders group by date_trunc('month', day) having count(*) > 1 order by m
select count(*) = count(distinct id) from orders
select case when count(*) = 0 then 1 else sum(qty) / count(*) end from orders
select sum(price) / count(*), avg(price * qty), sum(price * 1.19), max(price) - min(price), abs(sum(amt) - sum(price)) from orders
select count(case when qty > 2 then 1 end), sum(if(shop is null, 1, 0)), max(length(shop)), min(to_date(day)), count(distinct upper(shop)), count(distinct case when qty > 0 then cust end) from orders
select count(distinct(cust)), count(distinct (cust, shop)), count(all qty) from orders
select cust from orders group by cust having count(distinct shop) > 1 and cust in (select id from crm)
select upper(shop) s from orders group by upper(shop) having upper(shop) = 'N'
select sum(x) from primary where not isnan(x) and abs(x) < 10
select avg(cast(m as decimal(38,18))), sum(cast(l as decimal(38,0))) from primary
select count(*) from orders group by (cust, shop)
select count(*), max(to_date(ds, 'yyyy-MM-dd')) from primary where length(ds) = 10
select count(*) from (select ds from primary where length(ds) = 10) where to_date(ds, 'yyyy-MM-dd') is null
select percentile(x, array(0, 0.1, 0.5, 0.9, 1)), approx_percentile(x, array(0.1, 0.9, 1)), approx_percentile(t, 0.5), median(m) from primary
select percentile(qty, array(0.5)), approx_percentile(qty, 0.5) from orders where false
select approx_percentile(v, array(0.1, 0.2, 0.3, 0.35, 0.6, 0.7, 0.8, 0.9, 0.95)) from (select explode(sequence(1, 2000)) v) group by v % 7, v < 140
select percentile(distinct qty, 0.5) from orders
select stddev_samp(qty), var_samp(qty) from orders
select shop, regr_intercept(amt, qty), regr_r2(amt, qty), regr_avgx(amt, price), regr_avgy(amt, qty) from orders group by shop
select shop, regr_sxx(amt, qty), regr_sxy(amt, qty), regr_syy(amt, qty), regr_count(amt, code) from orders group by shop
select regr_r2(1, k), regr_r2(k, 1), regr_slope(k, 1), regr_slope(x, k) from primary
select try_sum(l), try_sum(m), try_sum(n), try_avg(m) from primary where l > 0
select count(distinct struct(*)), sum(hash(*)), max(concat_ws('|', crm.*)) from crm
select (qty > 1 and amt > 5) and cust = 1, count(*) from orders group by qty > 1 and amt > 5, cust

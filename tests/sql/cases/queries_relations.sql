select 1
select * from crm
select c.* from crm c
select r.* from primary
SELECT ID FROM CRM;
select /*+ broadcast(crm) */ id from crm -- note
(select id from crm)
select `id` `a b` from `crm`
select id from nowhere
select crm.id from crm c
select from crm
from crm select id
select * from crm tablesample (100 percent) -- refused
select * from crm t(a, b, c) where a = 1
select id from orders order by qty, id
select id from orders order by qty desc, id
select id from orders order by qty nulls last, id desc limit 3
select id, -id as qty from orders order by qty
select id, amt from orders order by 2 desc, 1 limit 2 offset 1
select id from primary order by x desc
select id from primary order by s
select shop from orders group by shop order by count(*) desc, shop
select shop, id from orders order by all
select id from orders order by upper(shop), id limit all
select distinct shop from orders order by shop desc
select distinct shop from orders order by id
select sum(id) from (select id from orders order by id desc limit 2)
select id from orders limit 0
select id from orders limit -1
select o.id, c.name from orders o join crm c on o.cust = c.id
select o.id, coalesce(upper(c.name), 'none'), c.id in (1, 2), size(split(c.name, 'o')) from orders o left join crm c on o.cust = c.id
select concat_ws('-', o.id, c.name) from orders o right outer join crm c on o.cust = c.id and o.qty > 1
select concat_ws('-', o.id, c.name) from orders o full join crm c on o.cust <=> c.id
select o.id, c.id from orders o join crm c on o.code = c.id
select o.id, c.id from orders o, crm c where lower(o.shop) = lower(c.shop) and o.id > c.id
select count(*) from orders cross join crm
select count(*) from orders join crm
select o.id, c.id from orders o left join crm c on c.name like concat('%', o.shop)
select a.id, b.id from primary a join primary b on a.x = b.x
select id from orders join crm on cust = crm.id
select * from crm a join (select id, qty from orders) b using (id)
select id, a.id, b.id from crm a full join orders b using (id)
select id, shop from crm right join orders using (id, shop)
select b.* from orders a left join crm b using (id)
select id, name from crm natural join (select id, qty from orders)
select id from orders o left semi join crm c on o.cust = c.id
select id from orders o anti join crm c on o.cust = c.id
select * from crm left anti join orders using (shop)
select count(*) from orders o left join (crm c join primary p on c.id = p.id) on o.cust = c.id
select id from crm a join crm b using (id) join orders using (id)
select count(*) from crm a, crm b right join orders o on a.id = o.id
select c.id, q from crm c, lateral (select max(qty) q from orders where cust = c.id)
select o.id from orders o left join crm c on c.id = o.cust and c.id in (select k from primary)
select id from orders where amt > (select avg(amt) from orders)
select id, (select count(*) from orders o where o.cust = c.id) from crm c
select id from orders o where amt = (select max(amt) from orders i where i.cust = o.cust)
select (select id from crm)
select (select id, name from crm limit 1)
select (select count(*) from crm) / (select count(*) from orders)
select (select id from crm where false)
select round((select avg(price) from orders), 1) - max(price) from orders
select id from orders where cust in (select id from crm)
select id from orders where cust not in (select id from crm)
select id from orders where cust not in (select id from crm where id is not null)
select id from orders where code in (select id from crm)
select id from orders where (cust, shop) in (select id, shop from crm)
select id from orders where (cust, shop) not in (select id, shop from crm)
select id from orders where (cust, shop) not in (select id, shop from crm where id < 3)
select id from orders where cust not in (select id from crm where false)
select id from orders o where exists (select * from crm where id = cust and upper(shop) = upper(o.shop))
select id from orders o where not exists (select 1 from crm c where c.id = o.cust) or qty > 3
select id from orders o where exists (select 1 from crm c where concat(c.shop, o.shop) rlike 'nn')
select cust from orders group by cust having count(*) > (select count(*) - 4 from crm)
select id, cust in (select id from crm) from orders
select id from orders where qty > all (select id from crm)
select sum(case when cust in (select id from crm) then 1 else 0 end) from orders
select id from orders where (cust in (select id from crm)) is null
select id from orders where cust in ((select max(id) from crm), 1)
select id from orders where cust in (select 1 union select 9)
with t as (select * from orders where qty > 1), u(n) as (select count(*) from t) select id, n from t, u
with crm as (select id + 1 id from crm) select a.id from crm a join crm b on a.id = b.id
with primary as (select 1 id) select * from primary
select * from (with t as (select 2 v) select v from t)
with t as (select id from crm) select id from t union all select (select max(id) from t)
with recursive t as (select 1) select * from t
select cust from orders union select id from crm
select code from orders union all select id from crm
select cust from orders except select id from crm
select cust from orders except all select id from crm
select cust from orders intersect select id from crm
select cust from orders intersect all select id from crm
select id from crm minus select 1
select 1 union select 2 intersect select 2
select id, name from crm union select 1
select price v from orders union select 0.001 order by v desc limit 2
(select id from crm order by id limit 1) union all (select null)
select count(*) from (select * from crm union select * from crm)
select true union select 1
select * from values (1, 'a'), (2.5, null) t(n, s)
select col1 from (values (1), (2))
values (1, 2)
select * from values 1, 2
select * from (values (1), (2)) as t(v) where v > 1
select * from range(3)
select id, tag from orders lateral view explode(tags) t as tag
select id, t.tag from orders lateral view outer explode(tags) t as tag
select id, pos, col from orders lateral view posexplode(tags) t
select id, explode(tags) from orders
select id, posexplode_outer(tags) as (p, v) from orders
select count(*) from (select explode(split(s, ',')) v from primary)
select upper(tag), count(*) from orders lateral view explode(tags) as tag group by 1
select id, u, v from primary lateral view inline(array(r)) t where id < 4
select a, b from orders lateral view explode(tags) x as a lateral view explode(tags) y as b where a < b
select explode(collect_set(shop)) from orders
select * from explode(array(1, 2)) -- refused
select primary.r.u, PRIMARY.I + `primary`.`k` from primary
select id, key, value from orders lateral view explode(map('q', qty, 'one', 1)) m where id < 3
select id, cust not in (select id from crm where id > 0) from orders
select id from orders where not (cust in (select id from crm where id > 1) or qty > 5)
select id from crm where id + 1
select distinct o.shop from orders o order by o.shop
select count(*) as count, max(date) as date, min(year) year from (select day as date, year(day) as year, id as order, qty as value, shop as `group` from orders) where order > 1 and value > 0
select timestamp, first, last, left, rows, current, end, user_id, interval, filter, key, index, format, comment, desc, level, position from (select 1 timestamp, 2 first, 3 last, 4 as left, 5 as rows, 6 as current, 7 as end, 8 user_id, 9 as interval, 10 as filter, 11 key, 12 index, 13 format, 14 comment, 15 as desc, 16 level, 17 position)
select from, to, in, table, default, values, range, offset, limit, any, all, partition from (select 1 as from, 2 as to, 3 as in, 4 as table, 5 as default, 6 as values, 7 as range, 8 as offset, 9 as limit, 10 as any, 11 as all, 12 as partition)
select t.table, 1st, _c0 from (select 1 as table, 2 as 1st, 3 _c0) t
select id from orders o where qty > (select avg(qty) from orders i where upper(i.shop) = upper(o.shop))
select id from orders o where exists (select 1 from orders i where i.cust = o.cust and i.id <> o.id and i.day between o.day - 1 and o.day + 1)
select o.id from orders o join orders p on o.cust = p.cust and datediff(o.day, p.day) = 1
select o.id, c.id from orders o full join crm c on o.id < c.id and o.qty > 2
select count(*) from (select id from orders) a, (select id from crm) b where a.id = b.id
select id from ((select id from crm) union (select id from orders)) x where id > 6
select id, (select max(name) from crm where crm.id = o.cust) is null from orders o
select count(*) from orders o left join crm c on o.cust = c.id left join primary p on p.id = c.id where p.b is null
select a.id from crm a, crm b where a.id = b.id and a.name <> b.name
select id from crm order by id desc nulls first limit 2
select * from (select id, id from crm)
select id from (select id, id from crm) -- refused
select n from (select 1 n, 2 n)
select id, explode_outer(tags) from orders
select id, inline_outer(if(b, array(r), null)) from primary
SELECT COUNT (*) FROM PRIMARY AS P WHERE P.I IS NOT NULL AND NOT(P.K IN(1,2))
select count(*) from primary where(i>0)and(k<>1)or-k>2
select count(*) from orders where qty>-1 and qty<=+4 and amt*-1<0 and qty--1
select count(*) from (select cust, count(*) cnt from orders group by cust having cnt > 1) as dups
select coalesce(sum(c), 0) from (select count(*) - 1 c from orders group by cust, shop)
select (count(*) - count(qty)) * 100 / count(*) from orders
select cast(sum(case when shop rlike '^[a-z]$' then 1 else 0 end) as float) / count(*) from orders
select datediff(date '2024-06-01', max(day)) from orders
select max(abs(z)) from (select (amt - m) / s z from orders cross join (select avg(amt) m, stddev(amt) s from orders))
with q as (select percentile_approx(amt, 0.25) q1, percentile_approx(amt, 0.75) q3 from orders) select count(*) from orders, q where amt not between q1 - 1.5 * (q3 - q1) and q3 + 1.5 * (q3 - q1)
select percentile(amt, array(0.25, 0.75))[1] from orders
select exists (select 1 from crm where id = 4)
select case when exists (select 1 from orders where qty < 0) then 0 else 1 end
select count(*) from (select explode(sequence(min(day), max(day))) d from orders) g left anti join orders on g.d = orders.day
select max(n) from (select count(*) n from (select id - row_number() over (order by id) g from orders where qty > 0) group by g)
select count(*) from orders where day = (select max(day) from orders) or year(day) * 100 + month(day) = 202401
select max(count(*)) over () from orders group by cust
select id from orders group by id having max(qty) is null order by id desc
select count(*) from orders where null
select all id from crm
select count(*) from crm having 1 = 1
select id from crm order by name is null, upper(name) desc, name
select sum(qty) from orders order by 1
select k from (select id k from crm) order by k limit 1 + 1
select * from (select shop, qty from orders) pivot (sum(qty) for shop in ('n', 's')) -- refused
select count(*) from orders o where o.cust in (select c.id from crm c where c.shop = o.shop)
select count(*) from orders o where o.cust not in (select c.id from crm c where c.shop = o.shop)
select sum((select count(*) from crm where crm.id = cust)) from orders
select count(*) from orders where if(shop = 'n', qty, amt) between 1 and 10 and day not in (date '2024-01-01')
select sum(limit) + max(t.case), count(select) from (select id as limit, id as case, id as select, name as from, shop as in from crm) t where from = 'Ann' or case > 1 and in is not null
select count(*) from range(1, 12) r left anti join orders o on r.id = o.id
select * from range(5, -2, -3) t(n)
select id, t.a, t.b from primary lateral view json_tuple(j, 'a', 'a b') t as a, b
select json_tuple(j, 'b', 'a') from primary
select * from (select stack(2, 'name', name, 'shop', shop) as (k, v) from crm) where v is null
select stack(2, id, name, 7) from crm
select order, from from (select id as order, name as from from crm)

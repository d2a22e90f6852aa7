i > 1
x > 1000
x = x
x <=> null
y = 0
f = 0.1
f > y
m = 1.25
m > x
l = 9007199254740992.0
l = 9007199254740992d
l > 1.5
i = f
n = 10
n > 1
n = 1
n > 1.5
n = l
n = m
n < x
n > '9'
w = true
b = 1
b = i
b > false
b > 0
b = 'yes'
b <=> 0
d > '2024-02'
d = ds
t > ds
t = d
t >= '2024-03-10'
d < '2024-02-29 10:00:00'
d > 5
t > 5
s > 'a'
s < p
s = "abcabc"
d > 'junk'
i in (7, 0)
i in (7, null)
i not in (7, null)
i in ('7', '01')
n in (10, 7, 2)
x in (2.5, cast('nan' as double))
y in (0, 0.1)
m in (1.25, 10)
i in (k, 7)
d in ('2024-01-31', '2024-2-29')
t in (date '2024-01-31')
b in (true)
b in (1, 0)
null in (1)
2 in (i, k)
i in (null) -- refused
(id, s) not in ((3, 'a'), (8, 'abcabc'))
i between -7 and 7
n between 1 and 10
i not between k and 10
d between '2024-01-01' and '2024-02-29'
b and i > 0
b or i > 0
not b
!b
b is true
b is not false
b is unknown
b and null
not i
b and 1
i is distinct from k
i is not distinct from null
not i > 0 and b or k = 2
i <> k
i == 7
i > 0 is null
true
null
case when i > 0 then 'pos' when i < 0 then 'neg' end
case k when 2 then i when '0' then x else 1 end
case when b then i else n end
case when b then d else t end
case when b then m else 1.555 end
case when b then d else 'x' end
case when b then 1 else true end
case when i then 1 end
case id when 1 then 'a' when 2 then 'b' when 2 then 'x' when 4 then null when 5 then 'e' when 7 then 'g' else 'z' end
if(b, i, l)
if(b, null, null)
coalesce(i, n)
coalesce(x, 0)
coalesce(m, 0)
coalesce(d, '1970-01-01')
coalesce(null, k, i)
coalesce(b, 0)
coalesce(x, 'none')
nvl(s, 0)
ifnull(f, 1.5)
nvl2(s, i, 0.5)
nullif(i, 7)
nullif(n, 10)
nullif(trim(s), '')
nanvl(x, -1)
nanvl(f, f)
isnan(x)
isnan(w)
isnull(r)
isnotnull(a)
equal_null(i, k)
greatest(i, k)
least(i, k, l)
greatest(x, y)
least(x, y)
greatest(s, p)
least(d, t)
greatest(m, 1)
greatest(i, n)
greatest(i, null)
greatest(i)
decode(k, 2, 'two', null, 'none', 'other')
decode(k, 2, 'two')
typeof(m * 2)
typeof(a)
typeof(r)
a = array(1, 2, 3)
a <=> array(3, null, 1)
a = a
r = r
nope
nope(i)
upper()
decode(k, 2, 1)
null / m
((((((((((((((((((((((((((((((((((((((((((((((((((((((((((((((((((((((((((((((((k > 0 or id = 0) and id <> 1) or id = 2) and id <> 3) or id = 4) and id <> 5) or id = 6) and id <> 7) or id = 8) and id <> 9) or id = 10) and id <> 11) or id = 12) and id <> 0) or id = 1) and id <> 2) or id = 3) and id <> 4) or id = 5) and id <> 6) or id = 7) and id <> 8) or id = 9) and id <> 10) or id = 11) and id <> 12) or id = 0) and id <> 1) or id = 2) and id <> 3) or id = 4) and id <> 5) or id = 6) and id <> 7) or id = 8) and id <> 9) or id = 10) and id <> 11) or id = 12) and id <> 0) or id = 1) and id <> 2) or id = 3) and id <> 4) or id = 5) and id <> 6) or id = 7) and id <> 8) or id = 9) and id <> 10) or id = 11) and id <> 12) or id = 0) and id <> 1) or id = 2) and id <> 3) or id = 4) and id <> 5) or id = 6) and id <> 7) or id = 8) and id <> 9) or id = 10) and id <> 11) or id = 12) and id <> 0) or id = 1) and id <> 2) or id = 3) and id <> 4) or id = 5) and id <> 6) or id = 7) and id <> 8) or id = 9) and id <> 10) or id = 11) and id <> 12) or id = 0) and id <> 1)
replace(replace(replace(replace(replace(replace(replace(replace(replace(replace(replace(replace(replace(replace(replace(replace(replace(replace(replace(replace(replace(replace(replace(replace(replace(replace(replace(replace(replace(replace(replace(replace(replace(replace(replace(replace(replace(replace(replace(replace(replace(replace(replace(replace(replace(replace(replace(replace(replace(replace(s, 'a', 'b'), 'a', 'b'), 'a', 'b'), 'a', 'b'), 'a', 'b'), 'a', 'b'), 'a', 'b'), 'a', 'b'), 'a', 'b'), 'a', 'b'), 'a', 'b'), 'a', 'b'), 'a', 'b'), 'a', 'b'), 'a', 'b'), 'a', 'b'), 'a', 'b'), 'a', 'b'), 'a', 'b'), 'a', 'b'), 'a', 'b'), 'a', 'b'), 'a', 'b'), 'a', 'b'), 'a', 'b'), 'a', 'b'), 'a', 'b'), 'a', 'b'), 'a', 'b'), 'a', 'b'), 'a', 'b'), 'a', 'b'), 'a', 'b'), 'a', 'b'), 'a', 'b'), 'a', 'b'), 'a', 'b'), 'a', 'b'), 'a', 'b'), 'a', 'b'), 'a', 'b'), 'a', 'b'), 'a', 'b'), 'a', 'b'), 'a', 'b'), 'a', 'b'), 'a', 'b'), 'a', 'b'), 'a', 'b'), 'a', 'b')
x = 'NaN'

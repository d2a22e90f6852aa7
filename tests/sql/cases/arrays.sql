size(a)
array_size(a)
cardinality(a)
a[0]
a[k]
get(a, -1)
element_at(a, 1)
element_at(a, -1)
element_at(a, 5)
element_at(a, 0)
try_element_at(a, 2)
array(i, k, null)
array(i, s)
array()
array(a, a)
array(1, 2)[k]
size(s)
array_contains(a, 1)
array_contains(a, k)
array_contains(a, 1.0)
array_contains(a, '1')
array_contains(array('o', 'a'), p)
array_contains(split(s, ','), '')
array_position(a, 1)
array_remove(a, 2)
array_distinct(a)
array_compact(a)
array_append(a, k)
array_min(a)
array_max(a)
array_max(array(x, y))
sort_array(a)
sort_array(a, false)
array_sort(a)
reverse(a)
concat(a, array(k))
array_union(a, array(1, 9))
array_intersect(a, array(1, 2, null))
array_except(a, array(1, 2))
arrays_overlap(a, array(1, 7))
array_join(a, '-')
array_join(split(s, ','), p, '?')
array_join(a, ',', 'null')
slice(a, 2, 5)
slice(a, -2, 1)
flatten(array(a, array(1)))
sequence(1, k)
sequence(0, 9, 4)
sequence(d, d + 2)
sequence(d, d + 14, interval 7 days)
array_repeat(s, k)
transform(a, v -> v * k)
transform(a, (v, at) -> v + at)
filter(a, v -> v > 1)
filter(a, x -> x is null)
exists(a, v -> v > 2)
forall(a, v -> v > 0)
exists(split(s, ','), v -> trim(v) = '')
transform(array(r), v -> v.u)
transform(a, v -> 1)
transform(a, v -> size(filter(a, o -> o < v)))
aggregate(a, 0, (acc, v) -> acc + v) -- refused
r.u
R.V
r['v']
r.nope
i.u
struct(i, s as z).z
named_struct('p', i, 'q', r).q.v
array(r, r).u
array(r)[0].v
struct(i, k)
r
coalesce(a, array(0))
if(b, r, null)
map('a', 1)['a']
map('a', i, 'b', k)['b']
map('o', 1, 'a', 2)[p]
map('a', s).a
element_at(map(2, 'two'), k)
map_keys(map('a', i, 'b', 1))
map_values(map('a', i, 'b', 1))
size(if(b, map('a', i), null))
map_contains_key(map('a', i), p)
map('a', 1) = map('a', 1)
size(null)
array(array(1))[0][k]
array_contains(array(x), cast('nan' as double))
array_remove(array(d, null), date '2024-01-31')
slice(array(m, m), 1, 1)
array_repeat(r, 2)
a < array(2) -- refused
map_entries(map('a', i)).value

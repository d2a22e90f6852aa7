upper(s)
lcase(s)
lower('ΑΣ İ')
initcap(s)
length(s)
len(i)
char_length(d)
length(x)
octet_length(s)
bit_length(s)
length(cast(s as binary))
reverse(s)
reverse(i)
ascii(s)
chr(i + 60)
char(k + 300)
upper(a)
trim(s)
ltrim(s)
rtrim(s)
trim('ac', s)
trim(both 'ac' from s)
trim(leading 'a' from s)
trim(trailing p from s)
ltrim('H', s)
rtrim('c', s)
btrim(s, 'ac')
btrim(s)
trim(from s)
trim(both from s)
trim(i)
substring(s, 2)
substring(s, 0, 2)
substr(s, -3)
substr(s, -20, 12)
substring(s, k, 3)
substring(s, 2, k)
substring(s, i, i)
substring(s from 2 for 3)
substr('abcdef', k)
substr(d, 1, 4)
substr(l, '2', 2.9)
left(s, k)
right(s, k)
left(s, 3)
right(s, 0)
right(s, 100)
right(i, 2)
concat(s, p)
concat(i, '-', d, b, y)
s || null
concat()
concat(s)
concat_ws('-', s, p, i)
concat_ws(p, s, 'x')
concat_ws('|', split(s, ','), null, 'z')
concat_ws('-')
concat_ws(',', a)
instr(s, p)
instr(s, 'b')
instr(s, 'é')
instr(s, '')
locate(p, s)
locate('b', s, 3)
locate(p, s, k)
position('b' in s)
position('b', s, 3)
contains(s, p)
startswith(s, 'a')
endswith(s, p)
contains('a,b', p)
find_in_set(p, s)
find_in_set('b', s)
replace(s, 'b', '$1')
replace(s, p, '_')
replace(s, 'a')
replace(s, '', 'x')
replace(s, 'a', null)
translate(s, 'abca', 'XY')
lpad(s, 8, 'xy')
rpad(s, k, '*')
lpad(i, 5, '0')
lpad(s, 8)
rpad(s, 8, '')
repeat(p, k)
space(k)
overlay(s placing 'XY' from 2)
overlay(s placing 'XY' from 2 for k)
overlay(s, '_', 3, 0)
elt(k, 'a', s)
split_part(s, ',', 2)
split_part(s, ',', -1)
split_part(s, '', 1)
split_part(s, p, 2)
split_part(s, ',', 0)
substring_index(s, ',', 2)
substring_index(s, 'b', k)
levenshtein(s, p)
soundex(s)
soundex('Ashcraft') || soundex('Tymczak')
luhn_check(n)
luhn_check('79927398713')
format_number(y, 2)
format_number(m, 1)
format_number(i, 0)
format_string('%05d-%s', k, s)
printf('%.2f %%', y)
s like 'a%'
s like '%'
s like '_'
s like '_x_y'
s like '%\%%'
s like '50!%!_x' escape '!'
s like p
s like concat('%', p, '%')
s not like '%.%'
s ilike 'HELLO%'
s ilike 'ü%'
s like '\\a'
i like '2%'
s like null -- refused
s like any ('a%', 'H%')
s like all ('a%', '%c')
s not like any ('a%', '%c')
s not like all ('a%', 'H%')
s like some ('a%')
like(s, 'a%')
s not ilike '%O%'
'abc' like p
s rlike '^[a-z]+$'
n rlike '^\\d+$'
n rlike '^\d+$'
s regexp '(?i)^hello'
s rlike '(abc)\\1'
s rlike 'o(?= )'
s not rlike '\\s'
s rlike p
s rlike '('
i rlike '^-'
regexp_like(s, '\\p{Upper}')
rlike(s, r'^\w+$')
s rlike null
regexp_extract(s, '(\\w+) (\\w+)', 2)
regexp_extract(s, '(b)(x)?', 2)
regexp_extract(s, '([a-c]+)')
regexp_extract(s, 'b', 0)
regexp_extract(s, 'b')
regexp_extract(s, p, 0)
regexp_extract_all(s, '(\\w)\\w', 1)
regexp_substr(s, 'b.')
regexp_count(s, '[a-c]')
regexp_instr(s, 'b.')
regexp_replace(s, '(a)(b)', '$2$1')
regexp_replace(s, '\\s+', '')
regexp_replace(s, '', '-') = s
regexp_replace(s, 'a', p)
regexp_replace(i, '[^0-9]', '')
regexp_replace(s, 'a', 'X', 2) -- refused
split(s, ',')
split(s, '\\s+')
split(s, ',', 2)
split(p, '')
split(n, '.')
split(s, ',')[1]
split(s, ',')[9]
size(split(s, ' '))
md5(s)
sha1(s)
sha2(s, 256)
sha2(s, 1)
sha2(concat_ws('|', i, s), 0)
crc32(s)
md5(i)
base64(s)
base64(repeat(s, 8))
cast(unbase64(base64(s)) as string)
hex(s)
hex(i)
unhex(n)
bin(k)
decode(encode(s, 'utf-8'), 'UTF-8')
conv(n, 10, 2)
hash(i, s)
xxhash64(l, s)
get_json_object(j, '$.a')
get_json_object(j, '$.b.c')
get_json_object(j, '$.a[1]')
get_json_object(j, '$.a[2].z')
get_json_object(j, '$[1][0]')
get_json_object(j, '$')
get_json_object(j, "$['a b']")
get_json_object(j, 'a')
get_json_object(j, '$.a') > 0
get_json_object(n, '$')
get_json_object('[null]', '$[0]')
get_json_object(j, '$.a[*]') -- refused
json_array_length(j)
json_object_keys(j)
from_json(j, 'a int') is null
hash(l, x, f, m, b, d, t)
xxhash64(i, x, f, m, b, d, t, repeat(s, 7))
hash(cast(m as decimal(30,10)), y)
pmod(hash(id), 10) = 0
format_string('%x', k) -- refused
locate('', s, 20)
instr('a,b', p)
trim('', s)
split_part(s, 'b', k + 10)
s like ''
s like '%\\\\%'
upper(x)
concat(m, f)
s || i || d
format_string('%-4d|%6.3s|%08.3f|%f|%s', k, n, y, x, y)
character_length(ucase(s))
sha(s)
format_number(y, '#.#') -- refused
conv(w, 16, -10)
conv(l, 10, 36)
conv(l, 10, -16)
conv(md5(s), 16, 10)
conv(i, k + 8, k)
regexp_instr(s, 'x|$')
regexp_instr(s, p)
from_json(j, 'a int').a
from_json(j, 'a string, b struct<c:string>').a
from_json(j, 'a double, b struct<c:string>').b.c
from_json(j, 'struct<a:double,`a b`:boolean>')['a b']
from_json(j, 'a DOUBLE').a
from_json(j, 'a bigint, b string').b
from_json(j, 'map<string,string>')['a']
from_json(j, 'array<string>')
size(from_json(j, 'a array<string>').a)
from_json('{"a":[{"k":1},{"k":"x"}]}', 'a array<struct<k:int>>').a.k
from_json('{"b":{"c":"x","d":2},"e":3}', 'b struct<c:int,d:int>, e int').b.d
from_json('{"b":[1],"e":3}', 'b struct<c:int>, e int').e
from_json('{"a":NaN,"A":1}', 'a double').a
from_json('{"a":1}', 'array<struct<a:int>>').a
from_json('[{"a":1}]', 'a int').a
from_json(n, 'a int') is null
from_json(j, 'a date').a -- refused
from_json(j, 'array<int>') -- refused
parse_url(concat('https://u:', p, '@Example.com:80/a%20b?k=1&q=', n, '#top'), 'HOST')
parse_url(concat('http://', n), 'HOST')
parse_url(concat('http://x.org/', s), 'PATH')
parse_url(concat('http://x.org?a=1&k=', w), 'QUERY', 'k')
parse_url(ds, 'PROTOCOL')
parse_url(e, 'FILE')
transform(array('HOST', 'PATH', 'QUERY', 'REF', 'PROTOCOL', 'FILE', 'AUTHORITY', 'USERINFO', 'host'), v -> parse_url('ftp://me@a-b.org:21/x/é?y=1#z', v))
transform(array('http://a_b.org', 'http://10.0.0.1', 'http://1.2.3.400', 'http://a.b.', 'http://a:x', 'mailto:a@b.c', '//a.b', 'http://a.b/%zz', 'http://a.b/?[1]', 'http://a.b/[1]', 'file:///a', 'http://[::1]:8/', 'http://é.fr', 'http://a.1b'), v -> parse_url(v, 'HOST'))
transform(array('mailto:a@b.c', 'http:', 'http://', 'a.b/c', 'http://a.b', '1:2', '', 'file:///a', 'a#b#c'), v -> parse_url(v, 'PATH'))

year(d)
month(ds)
day(t)
dayofmonth(d)
dayofweek(d)
weekday(d)
dayofyear(d)
weekofyear(d)
quarter(t)
hour(t)
minute(ds)
second(t)
hour(d)
year(i)
year(null)
last_day(d)
last_day(ds)
next_day(d, 'Mon')
next_day(d, 'SUNDAY')
next_day(d, 'x')
extract(year from d)
extract(week from d)
extract(dow from d)
extract(dayofweek_iso from t)
extract(doy from ds)
extract(yearofweek from d)
extract(second from t)
extract(hour from t)
extract(epoch from t)
date_part('MONTH', t)
datepart('mins', t)
extract(day from t - d)
extract(hour from t - d)
extract(second from d - t)
extract(month from interval 14 months)
datediff(d, t)
datediff(ds, '2024-01-01')
date_diff(d, date '2000-01-01')
date_add(d, k)
date_add(t, 1)
date_sub(ds, 30)
date_add(d, '1')
date_add(d, 1.5)
dateadd(d, 1)
add_months(d, k)
add_months(t, -12)
months_between(d, t)
months_between(t, '2023-02-28')
months_between(t, d, false)
make_date(2023, k, i)
make_date(2023, 2, 29)
make_timestamp(2024, 2, 29, k, 0, m)
make_timestamp(2024, 12, 31, 23, 59, 60)
unix_date(d)
date_from_unix_date(k)
trunc(d, 'MM')
trunc(t, 'year')
trunc(d, 'week')
trunc(d, 'quarter')
trunc(d, 'day')
date_trunc('month', t)
date_trunc('DAY', t)
date_trunc('hour', ds)
date_trunc('week', d)
date_trunc('second', t)
date_trunc('millisecond', t)
date_trunc('x', t)
timestampdiff(DAY, t, d)
timestampdiff(hour, d, t)
timestampdiff(MONTH, t, d)
timestampdiff(month, d, t)
timestampdiff(YEAR, t, '2025-01-31')
timestampdiff(week, t, ds)
timestampdiff(quarter, d, t)
datediff(second, d, t)
timestampadd(MONTH, k, t)
timestampadd(minute, k, d)
dateadd(day, -1, d)
timestampadd(fortnight, 1, t)
d + 1
1 + d
d - k
d - d
d - date '2024-01-01'
t - d
t - '2024-01-01'
d - '2024-01-01'
'2024-01-01' - d
t + 1
d + d
d * 2
d + interval 1 day
d - interval 2 weeks
d + interval 1 month
d - interval '1' year
d + interval 24 hours
t - interval 90 minutes
t + interval '1 day 2 hours'
t - interval 1 day 2 hours
t + interval -1 day
t + interval '1-2' year to month
t - interval '1 02:30:00.5' day to second
t + interval '-02:30' hour to minute
t + interval 1.5 seconds
t + interval 1 month 1 day
t + interval '1 month 1 day'
ds + interval 1 day
ds + interval 1 month
interval 1 day + d
d + interval 1 day * k
t + k * interval '1' hour
t + interval 1 hour / 7
t + interval 1 day + interval 1 month
d + interval '30 days'
d + INTERVAL 1 DAY + 2
t + interval 500 milliseconds
t - d > interval 1 hour
d - date '2024-01-01' <= interval 30 days
d - date '2024-01-01' > 5
cast(d - date '2024-01-01' as int)
cast(t - d as bigint)
abs(t - d)
(t - d) / interval 1 hour
t + make_dt_interval(k, 1, 2, 3.5)
t + make_interval(0, 1, 0, k)
d + make_interval(0, 0, 0, k)
to_date(ds)
to_date(t)
to_date(e)
to_date(e, 'dd/MM/yyyy')
to_date(e, 'd/M/y')
to_date(e, 'MM/dd/yyyy')
to_date(e, 'yyyy-MM-dd')
to_date(ds, 'yyyy-MM-dd')
to_date(d, 'dd/MM/yyyy')
to_date(20240229, 'yyyyMMdd')
to_date('2024229', 'yyyyMMdd')
to_date('1/2/2024', 'dd/MM/yyyy')
to_date('01/02/24', 'dd/MM/yy')
to_date('01/02/99', 'dd/MM/yy')
to_date('01/02/24', 'dd/MM/yyyy')
to_date('05-JAN-2024', 'dd-MMM-yyyy')
to_date('March 5, 2024', 'MMMM d, yyyy')
to_date('March 5, 2024', 'MMM d, yyyy')
to_date('2024-060', 'yyyy-DDD')
to_date('2023-366', 'yyyy-DDD')
to_date('2024-03', 'yyyy-MM')
to_date('Mon 2024-03-04', 'EEE yyyy-MM-dd')
to_date('2024-03-04', 'YYYY-MM-DD')
to_date('2024-03-04', 'yyyy-mm-dd')
to_date(e, null)
to_date(20240229)
to_date(' 2024-03-04', 'yyyy-MM-dd')
to_date('2024-13-04', 'yyyy-MM-dd')
to_date('2024-02-31', 'yyyy-MM-dd')
case when length(ds) = 10 then to_date(ds, 'yyyy-MM-dd') end
length(ds) = 10 and to_date(ds, 'yyyy-MM-dd') is null
length(ds) != 10 or to_date(ds, 'yyyy-MM-dd') is null
coalesce(to_date(ds), to_date(ds, 'dd/MM/yyyy'))
coalesce(to_date(ds), to_date(ds, 'yyyy-MM-dd'))
to_timestamp(ds)
to_timestamp(i)
to_timestamp(e, 'dd/MM/yyyy')
try_to_timestamp(e, 'dd/MM/yyyy')
try_to_timestamp(ds, 'yyyy-MM-dd')
to_timestamp('2024-03-04 12:05 AM', 'yyyy-MM-dd hh:mm a')
to_timestamp('3/4/2024 1:05:09 pm', 'M/d/yyyy h:mm:ss a')
to_timestamp('2024-03-04 12:05', 'yyyy-MM-dd hh:mm')
to_timestamp('2024-03-04 13:05', 'yyyy-MM-dd hh:mm')
to_timestamp('2024-03-04 24:00', 'yyyy-MM-dd HH:mm')
to_timestamp('2024-03-04T01:02:03.45Z', "yyyy-MM-dd'T'HH:mm:ss.SSS'Z'")
to_timestamp('2024-03-04T01:02:03.456789', "yyyy-MM-dd'T'HH:mm:ss.SSS")
to_timestamp('2024-03-04T01:02:03+05:30', "yyyy-MM-dd'T'HH:mm:ssXXX")
to_timestamp('2024-03-04T01:02:03Z', "yyyy-MM-dd'T'HH:mm:ssX")
to_timestamp('04/Mar/2024:01:02:03 -0700', 'dd/MMM/yyyy:HH:mm:ss Z')
to_timestamp('2024-07-04 01:02 Europe/Oslo', 'yyyy-MM-dd HH:mm VV')
to_timestamp('2024-07-04 01:02 UTC', 'yyyy-MM-dd HH:mm z')
to_timestamp('2024-07-04 01:02 PDT', 'yyyy-MM-dd HH:mm z') -- refused
to_timestamp('20240304010203', 'yyyyMMddHHmmss')
to_timestamp('2024-03-04', 'yyyy-MM-dd[ HH:mm]')
to_timestamp('2024-03-04 10:11', 'yyyy-MM-dd[ HH:mm]')
to_timestamp('10:11', 'HH:mm')
to_timestamp('2024-03-04', 'yyyy-MM-dd HH:mm:ss')
to_timestamp('2024-03-04 13:00 AM', 'yyyy-MM-dd HH:mm a')
unix_timestamp(t)
unix_timestamp(d)
unix_timestamp(e, 'dd/MM/yyyy')
unix_timestamp('2024-03-04 01:02:03')
unix_timestamp('2024-03-04')
to_unix_timestamp(t, 'yyyy')
unix_timestamp(ds)
from_unixtime(i)
from_unixtime(n, 'yyyy/MM/dd')
from_unixtime(i / 1000)
timestamp_seconds(m)
timestamp_millis(i)
timestamp_micros(i)
unix_seconds(t)
unix_millis(t)
unix_micros(t)
date_format(t, 'yyyy-MM-dd HH:mm:ss.SSS')
date_format(d, 'E EEEE MMM MMMM d/M/yy D DDD')
date_format(t, "h:m:s a hh K k 'o''clock' ''")
date_format(ds, 'yyyyMM')
date_format(t, 'S SSSSSSSSS Q QQQ QQQQ y yyyyy')
date_format(t, 'X xxx Z z VV')
date_format(d, 'YYYY')
date_format(d, 'u')
date_format(d, 'w')
date_format(d, '%Y')
date_format(d, 'yyyy-MM') = '2024-02'
date_format(d, '')
from_utc_timestamp(t, 'America/New_York')
to_utc_timestamp(t, 'America/New_York')
from_utc_timestamp(t, 'Europe/Oslo')
to_utc_timestamp(t, 'Europe/London')
from_utc_timestamp(ds, '+05:30')
from_utc_timestamp(t, 'PST')
from_utc_timestamp(t, 'EST')
from_utc_timestamp(t, 'GMT+1')
from_utc_timestamp(d, 'Asia/Tokyo')
from_utc_timestamp(t, 'Mars/Base')
convert_timezone('Asia/Tokyo', 'Europe/Oslo', t)
current_date > '2020-01-01'
current_timestamp() - now()
typeof(current_timestamp)
t + make_ym_interval(1, k)
t - make_interval(1, k, 1, 1, 1, 1, 1.5)
d - make_interval(0, 0, 0, 0, 1)
d > 'yesterday'
to_date('2024-03-04 ', 'yyyy-MM-dd')
to_date('4-Mar-24', 'd-MMM-yy')
to_date('04.03.2024', 'dd.MM.yyyy')
to_date('04x03x2024', 'dd.MM.yyyy')
to_date('202403', 'yyyyMM')
to_date('03042024', 'MMddyyyy')
to_date('12024-03-04', 'yyyy-MM-dd')
to_date('0000-00-00', 'yyyy-MM-dd')
to_date('00000000', 'yyyyMMdd')
to_date('2024-03-04', 'yyyyMMdd')
to_date('2024/03/04', 'yyyy-MM-dd')
to_date('20240304', 'yyyy-MM-dd')
to_date('03/04/2024', 'yyyy/MM/dd')
to_date('2024-03-04', 'dd-MM-yyyy')
to_date('31-12-2024', 'yyyy-MM-dd')
to_date('2024-1-32', 'yyyy-MM-dd')
to_date(n, 'yyyyMMdd')
to_timestamp('2024-03-04 10:00:00.0', 'yyyy-MM-dd HH:mm:ss')
to_timestamp('2024-03-04 10:00:00', 'yyyy-MM-dd HH:mm:ss.SSS')
to_timestamp('2024-03-04T10:00:00', 'yyyy-MM-ddTHH:mm:ss')
to_timestamp('2024-03-04 10:00:00', 'yyyy-MM-dd HH:MM:ss')
date_trunc('week', t)
(unix_timestamp(t) - unix_timestamp(d)) / 3600
t between d and d + interval 1 day
year(to_date(ds)) in (2024, '2021')
datediff(current_date(), d) > 0
add_months(ds, 1)
cast(t - d as string) -- refused
curdate() > d
localtimestamp() > t and t < '2024'
current_timezone()
to_timestamp_ltz(ds)

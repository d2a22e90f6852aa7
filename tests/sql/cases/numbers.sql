i + 1
i - k
i * k
l + 1
l * k
-i
-l
-m
-n
abs(i)
abs(x)
abs(m)
abs(n)
cast(i as tinyint) * 100Y
i + x
f + f
f * 2
f + 0.1
f + l
n + 1
n * n
i + null
null + null
b + 1
x * 1e308
x - x
1 + 2 * 3 - i % 2
i / k
l / 3
y / 49
x / y
1 / y
f / f
n / 2
i / 0
i div k
l div k
m div 0.3
x div 2
i % k
l % k
x % 2
y % 0.3d
y % k
f % 2
m % k
m % 0.3
n % 2
mod(i, 3)
pmod(i, k)
pmod(y, 2)
pmod(m, 2)
pmod(l, 7)
m + m
m - 1
m * m
m * 1.5
m * i
m * l
m + x
m + n
m / 3
m / k
m / m
1 / m
i * 0.1
i / 3.0
l * 100.0 / 7
100.0 * k / l
0.1 + 0.2 = 0.3
y + 0.2 = 0.3
m * (1 + 2)
m * m * m * m * m
cast(m as decimal(38,18)) * cast(m as decimal(38,18))
cast(m as decimal(38,10)) / 3
cast(l as decimal(38,0)) * l * 10
cast(m as decimal(38,18)) + 1
m + null
2.0 / 3
m / 0
try_add(i, 1)
try_subtract(l, 1)
try_multiply(i, k)
try_divide(i, k)
i & 6
i | l
i ^ k
~i
1 | i & 2 ^ k
x & 1
shiftleft(i, k)
shiftright(l, k)
'a' || i + 1
1 + 2 || 'a'
round(x)
round(x, 2)
round(y, 2)
round(y, -1)
round(y, 20)
round(f, 1)
round(m)
round(m, 1)
round(m, 5)
round(m, -1)
round(i, -1)
round(l, 2)
round(n)
round(y, null)
round(y, k)
round(2.5)
round(k / 3, 4)
bround(x)
bround(m, 1)
bround(i, -1)
bround(y, 2)
rint(x)
floor(x)
ceil(x)
floor(m)
ceiling(m)
floor(l)
ceil(i)
floor(n)
floor(k / 2)
floor(y, 1) -- refused
ceil(m, -1) -- refused
sign(x)
signum(i)
sqrt(x)
sqrt(i)
cbrt(y)
exp(k)
expm1(k)
ln(x)
log(y)
log(2, y)
log(k, 8)
log10(l)
log2(l)
log1p(y)
pow(x, 2)
power(k, i)
pow(y, 0.5)
pow(x, 0.5)
pow(2, k)
pow(1, x)
pow(x, 0)
log10(1000) = 3
sin(y)
cos(x)
tan(y)
asin(y)
acos(y)
atan(x)
atan2(y, k)
sinh(k)
cosh(k)
tanh(x)
cot(y)
degrees(y)
radians(y)
pi() * e()
hypot(k, y)
factorial(i)
width_bucket(y, 0, 10, 5)
width_bucket(x, 10, 0, 4)
positive(n)
negative(y)
rand() < 2 -- refused

import java.io.*;
import java.nio.charset.StandardCharsets;
import java.util.*;
import java.util.regex.*;
import java.util.stream.*;

/** Reads lines that hold a pattern and some texts, each in Base64, and prints Java's answers as lines of JSON. */
public class Oracle {
    public static void main(String[] args) {
        new BufferedReader(new InputStreamReader(System.in)).lines().map(Oracle::answers).forEach(System.out::println);
    }

    static String answers(String line) {
        List<String> fields = Stream.of(line.split(",", -1))
            .map(field -> new String(Base64.getDecoder().decode(field), StandardCharsets.UTF_8)).toList();
        try {
            Pattern pattern = Pattern.compile(fields.get(0));
            return list(fields.stream().skip(1).map(text -> answer(pattern, text)));
        } catch (PatternSyntaxException refusal) {
            return "null";
        } catch (RuntimeException crash) {
            return "[]";
        }
    }

    /** The text, whether it matches whole, the last group of each match, replaceAll and split. */
    static String answer(Pattern pattern, String text) {
        int last = pattern.matcher(text).groupCount();
        return list(Stream.of(
            quote(text),
            String.valueOf(pattern.matcher(text).matches()),
            list(pattern.matcher(text).results().map(match -> quote(Objects.toString(match.group(last), "")))),
            quote(pattern.matcher(text).replaceAll("<$0>")),
            list(Stream.of(pattern.split(text, -1)).map(Oracle::quote))));
    }

    static String list(Stream<String> items) {
        return items.collect(Collectors.joining(",", "[", "]"));
    }

    static String quote(String text) {
        return text.chars().mapToObj(unit -> "\\u" + HexFormat.of().toHexDigits((char) unit))
            .collect(Collectors.joining("", "\"", "\""));
    }
}

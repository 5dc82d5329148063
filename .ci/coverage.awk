# Reads the list of exceptions and then an lcov file. Prints each concurrent line with an unreached branch.

function trimmed(text) {
    gsub(/^[ \t]+|[ \t\r]+$/, "", text)
    return text
}

# Notes each line's text and function, and which functions are concurrent.
function read_source(    line, number, start) {
    split("", source); split("", owner); split("", name); split("", concurrent)
    while ((getline line < (root file)) > 0) {
        source[++number] = trimmed(line)
        if (line ~ /^ *\/\//) continue
        if (match(line, /fn [a-z_0-9]+/)) {
            start = number
            name[start] = substr(line, RSTART + 3, RLENGTH - 3)
        }
        owner[number] = start
        if (file ~ /^src\/core\// || line ~ /lock\(\)|lock_queue|\.(load|state)\(\)|\.(store|update|compare_exchange)\(|park|[wW]ake/)
            concurrent[start] = 1
    }
    close(root file)
    lines = number
}

function is_excepted(number,    entry) {
    for (entry = 1; entry <= entries; entry++)
        if (file == in_file[entry] && name[owner[number]] == in_function[entry] &&
            (with_text[entry] == "" || index(source[number], with_text[entry])))
            return used[entry] = 1
    return 0
}

function report(    key, parts, number, missed) {
    for (key in taken) {
        split(key, parts, SUBSEP)
        if (!concurrent[owner[parts[1]]]) continue
        branches++
        if (taken[key]) reached++
        else missed[parts[1]] = "one way only"
    }
    # rustc counts the arms of a `match` as lines, and not as branches.
    for (number in runs)
        if (!runs[number] && concurrent[owner[number]] && source[number] ~ /[a-zA-Z]/) missed[number] = "never"
    for (number = 1; number <= lines; number++) {
        if (!(number in missed)) continue
        if (is_excepted(number)) { excepted++; continue }
        printf "%s:%d: %s, in %s: %s\n", file, number, missed[number], name[owner[number]], source[number]
        failures++
    }
}

FILENAME == ARGV[1] {
    if (trimmed($0) == "" || /^#/) next
    in_file[++entries] = $1
    in_function[entries] = trimmed($2)
    sub(/^[^ ]+ +[^ ]+/, "")
    with_text[entries] = trimmed($0)
    next
}

/^SF:/ {
    file = substr($0, 4)
    if (index(file, root) == 1) file = substr(file, length(root) + 1)
    # The checkers' platform does not ship, and the others do not run here.
    wanted = file ~ /^src\// && file !~ /^src\/(checkers|contract|std_platform)/
    split("", taken); split("", runs)
    if (wanted) read_source()
}
wanted && /^DA:/ { split(substr($0, 4), field, ","); runs[field[1]] += field[2] }
wanted && /^BRDA:/ { split(substr($0, 6), field, ","); taken[field[1], field[2], field[3]] += field[4] }
wanted && /^end_of_record/ { report() }

END {
    for (entry = 1; entry <= entries; entry++)
        if (!used[entry]) print "no longer needed in loom-tests/unreached:", in_file[entry], in_function[entry], with_text[entry]
    printf "The models take %d of %d concurrent branches. %d lines are excepted, and %d are not.\n", reached, branches, excepted, failures
    exit failures > 0 || branches == 0
}

# The work of scripts/layers. Reads the paths of all source files, one a line, and takes the table
# of layers from $LAYERS. Prints each fault, and exits with status 1 if there was one.

function fault(message) {
    print message
    failed = 1
}

function folder_of(path) {
    sub(/\/[^\/]*$/, "", path)
    return path
}

function module_of(path) {
    sub(/\.[a-z]+$/, "", path)
    return path
}

function read_layers(    rows, count, row, words, width, i, heading) {
    count = split(ENVIRON["LAYERS"], rows, "\n")
    for (row = 1; row <= count; row++) {
        width = split(rows[row], words, " ")
        if (width && words[1] ~ /^\[/) {
            heading = substr(words[1], 2, length(words[1]) - 2)
            continue
        }
        for (i = 1; i <= width; i++) {
            words[i] = words[i] ~ /^\// ? substr(words[i], 2) : heading "/" words[i]
            uses[words[1]] = i == 1 ? "" : uses[words[1]] " " words[i]
        }
    }
}

# Records that FOLDER may include LOWER, and everything that LOWER may include.
function allow(folder, lower,    next_lower, count, i) {
    if ((folder, lower) in allowed)
        return
    allowed[folder, lower] = 1
    count = lower in uses ? split(uses[lower], next_lower, " ") : 0
    for (i = 1; i <= count; i++)
        allow(folder, next_lower[i])
}

# Returns the file that an #include in FILE names, or "" for a system or generated header.
function resolve(file, name, is_quoted,    roots, count, i, path) {
    count = split((is_quoted ? folder_of(file) : "") " include src tools/syncscope .", roots, " ")
    for (i = 1; i <= count; i++) {
        path = "/" roots[i] "/" name
        while (sub(/\/\.\//, "/", path) || sub(/\/[^\/]+\/\.\.\//, "/", path))
            continue
        if (substr(path, 2) in is_source)
            return substr(path, 2)
    }
    return ""
}

# Checks the direction of each include in FILE, and adds it to the graph of modules.
function scan(file,    folder, from, to, line, number, parts, header, place) {
    folder = folder_of(file)
    from = module_of(file)
    if (!(folder in uses)) {
        fault(file ": the folder " folder " has no row in the table in scripts/layers")
        return
    }
    allow(folder, folder)
    while ((getline line <file) > 0) {
        number++
        if (line !~ /^[ \t]*#[ \t]*include[ \t]*["<]/)
            continue
        split(line, parts, /["<>]/)
        header = resolve(file, parts[2], line ~ /^[^<]*"/)
        if (header == "")
            continue
        place = file ":" number ": includes " header
        if (!((folder, folder_of(header)) in allowed))
            fault(place ", but " folder " may use only" uses[folder] " and the layers below")
        to = module_of(header)
        if (to != from && !((from, to) in place_of)) {
            place_of[from, to] = place
            edge[from, ++edges[from]] = to
        }
    }
    close(file)
}

# A depth-first search. An edge to a module that is still on the path closes a cycle.
function visit(module, depth,    i, j, cycle, places) {
    path[depth] = module
    if (module in depth_on_path) {
        for (j = depth_on_path[module]; j < depth; j++) {
            cycle = cycle path[j] " -> "
            places = places "\n    " place_of[path[j], path[j + 1]]
        }
        fault("include cycle: " cycle module places)
    } else if (!visited[module]++) {
        depth_on_path[module] = depth
        for (i = 1; i <= edges[module]; i++)
            visit(edge[module, i], depth + 1)
        delete depth_on_path[module]
    }
}

{
    files[NR] = $0
    is_source[$0] = 1
}

END {
    read_layers()
    # support/ is listed only so that an include of it is recognized.
    for (n = 1; n <= NR; n++) {
        if (files[n] !~ /^support\//)
            scan(files[n])
    }
    for (n = 1; n <= NR; n++)
        visit(module_of(files[n]), 1)
    exit failed
}

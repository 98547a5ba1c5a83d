// Copies and fills at any byte. WebGPU's own take whole words, and cannot stay within one buffer.
// Each work-item writes one word of one row of a box.

struct Box {
    width: u32, height: u32, depth: u32,
    words: u32,  // work-items for each row
    dst_offset: u32, dst_row: u32, dst_slice: u32,
    src_offset: u32, src_row: u32, src_slice: u32,
    pattern: vec4<u32>,
}

// The source is writable too, since one buffer may not be bound both ways.
@group(0) @binding(0) var<storage, read_write> dst: array<atomic<u32>>;
@group(0) @binding(1) var<storage, read_write> src: array<u32>;
@group(0) @binding(2) var<uniform> box: Box;

const BLOCK = 256u;

struct Piece {
    word: u32,    // its index in dst
    skip: u32,    // bytes of the word before the piece
    count: u32,   // bytes in the piece; 0 for a work-item outside the box
    source: u32,  // where they start in src
}

fn piece_of(id: vec3<u32>, groups: vec3<u32>) -> Piece {
    let item = id.y * groups.x * BLOCK + id.x;
    let row = item / box.words;
    let y = row % box.height;
    let z = row / box.height;
    let start = box.dst_offset + z * box.dst_slice + y * box.dst_row;
    let word = start / 4 + item % box.words;
    let first = max(start, 4 * word);
    let end = min(start + box.width, 4 * word + 4);
    let source = box.src_offset + z * box.src_slice + y * box.src_row + first - start;
    return Piece(word, first % 4, select(0, end - first, z < box.depth && first < end), source);
}

fn store(piece: Piece, value: u32) {
    if piece.count == 4 {
        atomicStore(&dst[piece.word], value);
    } else {
        // Another row may own the rest of this word.
        let mask = ((1u << (8 * piece.count)) - 1) << (8 * piece.skip);
        atomicAnd(&dst[piece.word], ~mask);
        atomicOr(&dst[piece.word], value & mask);
    }
}

@compute @workgroup_size(BLOCK)
fn copy(@builtin(global_invocation_id) id: vec3<u32>, @builtin(num_workgroups) groups: vec3<u32>) {
    let piece = piece_of(id, groups);
    if piece.count != 0 {
        let lead = piece.source % 4;
        var value = src[piece.source / 4] >> (8 * lead);
        if lead + piece.count > 4 {
            value |= src[piece.source / 4 + 1] << (32 - 8 * lead);
        }
        store(piece, value << (8 * piece.skip));
    }
}

@compute @workgroup_size(BLOCK)
fn fill(@builtin(global_invocation_id) id: vec3<u32>, @builtin(num_workgroups) groups: vec3<u32>) {
    let piece = piece_of(id, groups);
    if piece.count != 0 {
        store(piece, box.pattern[piece.word % 4]);
    }
}

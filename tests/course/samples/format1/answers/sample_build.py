# edugrad answer, format 1
def storage_index(geometry, index):
    slot = geometry.offset
    for dim, i in enumerate(index):
        slot += i * geometry.strides[dim]
    return slot

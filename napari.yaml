name: napari-nnseg
display_name: nnseg
contributions: {}

"""From brain images to the region table.

image_files    finding the images; `image_ids` and `manifest` say whose each is
volumes        reading one image
atlas          the regions, with their `region_names`
meter          measuring them in a grey-matter map, whose `space` must be the atlas's
t1             from a raw scan to such a map
region_table   every scan's measurements, and the checks
"""
